"""The `contact-control` command: one module per subcommand."""
