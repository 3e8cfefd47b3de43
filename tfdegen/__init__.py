"""A laboratory for damaging vision-language networks and measuring what they lose."""
