"""Similar Behavior Learning: a session's picks reinforce a label code or found one."""

from stream_app.events import Selected
from stream_app.replica import Replica
from stream_app.retrieval.codes import founded_by, similar_behavior
from stream_app.storage.layout import CODES, MEMBERS, SELECTIONS, SESSION_CODES, Selection
from stream_app.storage.transaction import Transaction


def learn_selection(transaction: Transaction, replica: Replica, event: Selected) -> None:
    def keys(ids: list[str]) -> list[int]:
        return list(dict.fromkeys(replica.catalog.keys[id_] for id_ in ids if id_ in replica.catalog.keys))

    before = transaction[SELECTIONS][event.session] or Selection(
        query_image=replica.catalog.keys.get(event.query.image or ""),
        query_vector=event.query.vector,
        query_text=event.query.text,
        shown=keys(event.page.shown),
        set_b=keys(event.page.set_b),
        shown_code=event.page.code,
        selected=[],
        rejected=[],
        time=event.time,
    )
    selected, rejected = keys(event.selected), keys(event.rejected)
    after = before.but(
        selected=[key for key in dict.fromkeys(before.selected + selected) if key not in rejected],
        rejected=[key for key in dict.fromkeys(before.rejected + rejected) if key not in selected],
    )
    transaction[SELECTIONS][event.session] = after

    code = transaction[SESSION_CODES][event.session]
    if code is None:
        if not after.selected:
            return
        code = after.shown_code
        if code is None or not similar_behavior(after.selected, after.set_b):
            code = founded_by(event.session)
            transaction[CODES][code] = event.time
        transaction[SESSION_CODES][event.session] = code
    members = transaction[MEMBERS]
    for key in set(before.selected) ^ set(after.selected):
        members[code, key] = (members[code, key] or 0) + (1 if key in after.selected else -1) or None
