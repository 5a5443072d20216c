from tests.support.peers import bodies


def test_a_deadline_survives_a_crash_and_fires_with_no_command_to_prompt_it(hub):
    hub.configure({"team.idle": 2})
    alpha, _ = hub.script("alpha"), hub.script("beta")
    alpha.call("HIVE", members=["beta"])
    alpha.call("SET_PLAN", plan="outlast the hub")
    hub.kill()
    alpha = hub.start().script("alpha")
    assert "left idle" in bodies(alpha.inbox(wait=30))[0]
    assert alpha.call("FINGER")["agent"]["plan"] == "outlast the hub"
