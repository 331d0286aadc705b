"""The jobs that the command line and `import morula` offer, from a table to a result."""
