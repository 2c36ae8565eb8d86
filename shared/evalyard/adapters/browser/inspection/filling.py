"""Fills in the fields of a form that a visitor can see, each by a click and then keys or a pick."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from evalyard.adapters.browser.inspection.delivery import Delivery
from evalyard.adapters.browser.inspection.visitor import GaveUp, Target, Unreachable, Visitor

_FIELDS = 80
_PICKS = 4
_MONTHS = 12
_FEWEST_DIGITS = 7


@dataclass
class Filler:
    """`line` ends each phone number. `doubts` names what we could not fill, though a person might have."""

    visitor: Visitor
    delivery: Delivery
    address: str
    line: int
    asks_for_contact: bool = False
    doubts: list[str] = field(default_factory=list)

    async def fill(self, form: int) -> None:
        """Raises Unreachable if a field that the form needs is covered or out of reach."""
        tab, names = self.visitor.tab, list[str]()
        lead = {"token": self.address, "line": f"{self.line:02}"}
        for _ in range(_FIELDS):
            if (entry := await tab.call("nextField", {"form": form, "lead": lead})) is None:
                break
            self.asks_for_contact |= bool(entry.get("contact"))
            try:
                await self._do(entry)
            except Unreachable as why:
                if why.obstacle != "is gone" and entry.get("needed"):
                    raise
            else:
                names += [entry["words"]] * (entry["act"] not in ("look", "recheck"))
        else:
            raise GaveUp(f"The form has more than {_FIELDS} fields.")
        if names:
            self.visitor.note("fill", ", ".join(names))

    async def _do(self, entry: Any) -> None:
        visitor, act = self.visitor, entry["act"]
        if act == "look":
            await visitor.aim(entry, patient=False, looking=True)
            await visitor.wait(since="load")
        elif act == "set":
            await visitor.aim(entry, entry["aimed"], patient=entry["needed"])
            await visitor.tab.call("set", entry["number"])
        elif act == "press":
            await visitor.press(entry, entry["aimed"], patient=entry["needed"])
            await visitor.wait(horizon=1_000)  # A choice may take the form to its next step by itself.
        elif act == "recheck":
            await visitor.wait(horizon=1_000, since="load")
            if await visitor.tab.call("wantsDay", entry["number"]):
                await self._choose(entry, opened=True)
        elif act == "pick":
            await self._choose(entry)
        else:
            await self._type(entry)

    async def _choose(self, entry: Any, opened: bool = False) -> None:
        """Opens a picker by its field, or else by the button beside that, and makes a choice in it."""
        tab, doubt = self.visitor.tab, f'No choice could be made in "{entry["words"]}"'
        self.doubts.append(doubt)
        if opened:
            await tab.call("opening", entry["number"])
        else:
            with suppress(Unreachable):
                await self._open(entry, entry, entry["aimed"])
        if native := await tab.call("isNative", entry["number"]):
            await tab.call("set", entry["number"])
        picked = native or await self._pick(entry)
        if await tab.call("isEmpty", entry["number"]) and (button := await tab.call("buttonBeside", entry["number"])):
            await self._open(entry, button)
            picked = await self._pick(entry)
        if await tab.call("isChosen", {"number": entry["number"], "picked": picked}):
            self.doubts.remove(doubt)

    async def _open(self, entry: Any, opener: Target, aimed: Any = None) -> None:
        point = await self.visitor.aim(opener, aimed, patient=False)
        await self.visitor.tab.call("opening", entry["number"])
        await self.visitor.click(*point)
        await self.visitor.tab.call("landed")

    async def _type(self, entry: Any) -> None:
        visitor, aimed = self.visitor, entry["aimed"]
        if entry["suggests"]:
            await visitor.tab.call("opening", entry["number"])
        for _ in range(3):
            await visitor.click(*await visitor.aim(entry, aimed, patient=entry["needed"]))
            if (state := await visitor.tab.call("entered", entry["number"])) != "missed":
                break
            await visitor.wait()
            aimed = None
        else:
            self.doubts.append(f'The field "{entry["words"]}" would not take the cursor')
            return
        if state == "calendar":
            await self._choose(entry, opened=True)
            return
        if entry["suggests"] and not entry["contact"] and await self._pick(entry):
            return
        if entry["contact"] == "email":
            self.delivery.token = self.address
        elif not entry["contact"]:
            self.delivery.other_values.add(entry["text"])
        # Masks, which phone fields and dates often have, work key by key.
        await visitor.type(entry["text"], by_key=entry["contact"] == "phone" or entry["text"][0].isdigit())
        if entry["contact"] == "phone" and self.delivery.token != self.address:
            # With no email address, the number is the way to reach the lead. A page may swap its prefix for another.
            digits = await visitor.tab.call("digitsIn", entry["number"])
            if len(digits) >= _FEWEST_DIGITS:
                self.delivery.token = digits[-9:]

    async def _pick(self, trigger: Target) -> bool:
        """Whether something was chosen in the open picker. A calendar is turned until a month has a free day."""
        visitor, picks, months = self.visitor, 0, 0
        while picks < _PICKS and months <= _MONTHS:
            await visitor.wait()
            choice = await visitor.tab.call("nextChoice", {"number": trigger["number"], "again": picks})
            if choice is None:
                break
            try:
                await visitor.press(choice, patient=False)
            except Unreachable:
                break
            months += choice["pages"]
            picks += not choice["pages"]
        return picks > 0
