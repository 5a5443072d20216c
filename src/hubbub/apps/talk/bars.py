"""The wording above and below the messages."""

from rich.text import Text

from hubbub.apps.talk.conversation import Conversation
from hubbub.apps.talk.message_rows import colour_of
from hubbub.apps.talk.partners import Partner
from hubbub.local import text

PRESENCE_STYLES = {"busy": "yellow", "away": "yellow", "offline": "dim", "gone": "red"}


def presence(partner: Partner) -> Text:
    if partner.members is not None:
        return Text(partner.state, "dim")
    dot = "○" if partner.presence in ("offline", "gone") else "●"
    return Text(f"{dot} {partner.state}", PRESENCE_STYLES.get(partner.state, "green"))


def heading(conversation: Conversation) -> Text:
    partner = conversation.partner
    line = Text.assemble((partner.name, f"bold {colour_of(partner.name)}"), "  ", presence(partner))
    if partner.is_group:
        here = [each for each in conversation.members if each.presence != "offline"]
        names = ", ".join(text.speaker(each.name, each.kind, each.id) for each in here)
        return line.append(f"  here: {names}" if names else "")
    if any(each.accepting is False for each in conversation.members):
        line.append("  do not disturb", "yellow")
    return line.append(f"  {text.harmless(partner.plan or '')}", "italic")


def status(conversation: Conversation, is_following: bool, is_sending: bool) -> Text:
    if not conversation.is_connected:
        return Text("Reconnecting… If the hub was stopped, run `hubbub hub start`.", "yellow")
    unread = conversation.transcript.unread
    above = sum(number < conversation.in_view for number in unread)
    parts = []
    if typists := conversation.typists:
        verb = "is" if len(typists) == 1 else "are"
        parts.append(Text(f"{', '.join(typists)} {verb} typing…", "dim italic"))
    if above:
        parts.append(Text(f"↑ {above} unread (PgUp)", "yellow"))
    if not is_following:
        below = len(unread) - above
        parts.append(Text(f"↓ {f'{below} unread' if below else 'more'} (PgDn, Esc)", "yellow"))
    if is_sending:
        parts.append(Text("Sending…", "dim"))
    if conversation.notice:
        parts.append(Text(text.harmless(conversation.notice), "dim"))
    return Text("  ").join(parts)


def key_hints(*keys: tuple[str, str]) -> Text:
    return Text("   ").join(Text.assemble(key, (f" {effect}", "dim")) for key, effect in keys)
