from hubbub.hosts import plugin_tree
from tests.apps.setup.files import snapshot
from tests.support.environment import REPOSITORY


def test_the_committed_plugin_is_what_the_source_generates(tmp_path):
    plugin_tree.write(tmp_path)
    for folder in (".claude-plugin", "plugin"):
        advice = "run `python -m hubbub.hosts.plugin_tree`"
        assert snapshot(REPOSITORY / folder) == snapshot(tmp_path / folder), advice
