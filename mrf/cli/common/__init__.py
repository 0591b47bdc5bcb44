"""What the subcommands share: options, the run over many files, outputs and the terminal."""
