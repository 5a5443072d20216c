"""The commands that `hubbub.apps.cli.table` lists, in a folder for each subject."""
