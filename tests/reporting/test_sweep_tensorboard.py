from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata
from tensorboard.util.tensor_util import make_ndarray

from tests.reporting.test_sweep_report import row
from tfdegen.reporting import sweep_tensorboard
from tfdegen.reporting.sweep_report import Example


def test_a_lesion_has_its_curves_and_sentences_and_a_condition_its_trial(tmp_path):
    rows = [row(0.4, true_rate=0.25, mattr=0.5), row(0, true_rate=1.0, mattr=0.75)]
    example = Example("scene", None, (), ("red\nred", "a square"), ("ungrammatical", "true"))
    sweep_tensorboard.write(tmp_path, rows, [example], "mine")

    lesion = EventAccumulator(str(tmp_path / "lesions/gru/dropout@state"), {"tensors": 0}).Reload()
    found = {
        tag: [(each.step, make_ndarray(each.tensor_proto).item()) for each in lesion.Tensors(tag)]
        for tag in lesion.Tags()["tensors"]
    }
    assert found["by_strength/true_rate"] == [(0, 1.0), (400, 0.25)]
    assert found["by_strength_others/mattr"] == [(0, 0.75), (400, 0.5)]
    lines = [line.strip() for line in found["answers"][1][1].decode().splitlines()]
    assert lines == ["dropout@state 0.4", "", "scene (ungrammatical): red red"]

    condition = EventAccumulator(str(tmp_path / "conditions/gru/dropout@state/0.4")).Reload()
    content = condition.PluginTagToContent("hparams")[metadata.SESSION_START_INFO_TAG]
    trial = metadata.parse_session_start_info_plugin_data(content)
    assert trial.group_name.startswith("0.4 dropout@state")
    assert trial.hparams["sweep"].string_value == "mine"
