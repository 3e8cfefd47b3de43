# "Most shapes are blue", of blue and yellow dots in four layouts and nine ratios. In half of the
# displays the colours cover equal areas, and in the rest their mean dots are equal.
dots:
  area_controlled: 0.5
captions:
  constructions: {proportion: 1}
