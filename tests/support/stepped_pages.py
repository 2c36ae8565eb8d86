"""Forms of several steps, and forms with a date picker that the page draws."""

from tests.support.pages import FIELDS, MOBILE, POST, Page, scripted

NEXT, SUBMIT = '<button type="button" onclick="go()">Next</button>', "<button>Submit</button>"
CITY = '<input name="city" required>'
# A step goes on only once it is answered, and does not say why not.
STEPS = """<style>.step:not(.on) { display:none } .card { display:block; cursor:pointer; padding:9px }</style><script>
let at = 0; const steps = [...document.querySelectorAll('.step')];
const show = () => steps.forEach((step, place) => step.classList.toggle('on', place === at));
const go = () => { if (steps[at].querySelector('.ask:not(.done), :invalid')) return;
  if (at + 1 < steps.length) { at++; show() } else { %s } };
f.onsubmit = (event) => { event.preventDefault(); go() }; show()</script>"""
# Its first months are fully booked.
CALENDAR = """<script>let month = 0; const draw = () => { cal.innerHTML = '<b onclick="month++; draw()">&gt;</b><br>' +
  Array.from({length: 30}, (_, day) => month < %d ? `<i class="disabled">${day + 1}</i> `
    : `<i onclick="f.day.value = ${day + 1}; picked()">${day + 1}</i> `).join('') };
const picked = () => { cal.hidden = cal.style.position === 'absolute' }; draw()</script>"""
POPUP = '<div id="cal" hidden style="position:absolute;background:white;width:300px;height:200px"></div>'


def stepped(*steps, send=POST, after="", tag="form"):
    panels = "".join(f'<div class="step">{step}</div>' for step in steps)
    return f'<div><{tag} id="f"><div id="row">{panels}</div></{tag}>{after}</div>{STEPS % send}'


def cards(*names):
    choose = "this.parentNode.classList.add('done')"
    return '<div class="ask">' + "".join(f'<div class="card" onclick="{choose}">{n}</div>' for n in names) + "</div>"


def radios(name):
    radio = f'<input type="radio" name="{name}" hidden onchange="setTimeout(go, 100)">'
    return f'<label class="card">{radio}Yes</label><label class="card">{radio}No</label>'


def dated(field, booked=2):
    return scripted(f"if (f.day.value) {POST}", FIELDS + field) + CALENDAR % booked


BY_ICON = f'<p><input name="day" readonly><button type="button" onclick="cal.hidden = false">📅</button></p>{POPUP}'
ON_SHOW = '<div id="cal"></div><input type="hidden" name="day">'
WITH_CARDS = (FIELDS + NEXT, cards("Rent", "Buy") + NEXT, cards("Soon", "Later", "Unsure") + SUBMIT)

STEPPED = {
    "steps of cards whose submit does nothing": Page(stepped(*WITH_CARDS, send=""), lead="lost", says="no write"),
    "hidden radios that go on by themselves": Page(stepped(radios("a"), radios("b"), FIELDS + SUBMIT)),
    "steps that differ only in words, under a Next outside the form": Page(
        stepped(FIELDS, "<p>Our terms</p>", "<p>Nearly there</p>", after='<a href="#" onclick="go()">Next</a>')
    ),
    "steps that slide": Page(
        stepped(CITY + NEXT.replace("go()", "row.style.marginLeft = '-100%'"), FIELDS + SUBMIT)
        + "<style>#f { overflow:hidden } #row { display:flex; width:100% } #f .step { display:block; flex:0 0 100% }"
        f"</style><script>f.onsubmit = (event) => {{ event.preventDefault(); {POST} }}</script>",
        on=MOBILE,
    ),
    "a quiz with one Next, which ends in a form": Page(
        stepped(
            cards("Rent", "Buy"),
            cards("Soon", "Later"),
            f'<form method="post" onsubmit="event.stopPropagation()">{FIELDS}{SUBMIT}</form>',
            after=NEXT,
            tag="div",
        )
    ),
    "slides with no form element, whose shared Next turns into Send": Page(
        stepped(
            cards("Rent", "Buy").replace('<div class="card"', '<div role="button" class="card"'),
            FIELDS,
            send="fetch('/leads', {method: 'POST', body: [...row.querySelectorAll('input')].map((one) => one.value)})",
            after="<p><button onclick=\"go(); if (at) this.innerText = 'Abschicken'\">Weiter</button></p>",
            tag="div",
        ).replace('id="row"', 'id="row" class="slides"')
    ),
    "a Next that does nothing": Page(
        stepped(FIELDS + NEXT.replace("go()", ""), CITY + SUBMIT), lead="lost", says="does not go on to its next step"
    ),
    "a step that waits for a slider to be moved": Page(
        stepped(FIELDS + NEXT, '<input type="range" name="budget" class="ask">' + NEXT, CITY + SUBMIT),
        lead="undecided",
        says='Nothing was done with "budget"',
    ),
    "a calendar that an icon opens, with no free day this month": Page(dated(BY_ICON)),
    "a calendar that is always on show": Page(dated(ON_SHOW, booked=1)),
    "a calendar with no free day, left open over the button": Page(
        dated(f'<input name="day" readonly onclick="cal.hidden = false">{POPUP}', booked=99),
        lead="undecided",
        says='No choice could be made in "day"',
    ),
}
