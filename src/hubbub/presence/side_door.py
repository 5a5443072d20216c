from hubbub.hosts.hook_pipe import FOLDER

__all__ = ["FOLDER"]
