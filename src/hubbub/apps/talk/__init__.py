"""`hubbub talk`: a conversation in a terminal, and the tmux pane that can hold it."""
