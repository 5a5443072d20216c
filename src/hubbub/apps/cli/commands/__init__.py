"""One module for each row of `hubbub.apps.cli.table`, each with a `COMMAND`."""
