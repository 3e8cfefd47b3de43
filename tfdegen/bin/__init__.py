"""One thin absl binary for each command. Each imports its job late, so that help is quick."""
