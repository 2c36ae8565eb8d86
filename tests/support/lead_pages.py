"""Pages that a visitor must find its way through, and pages that only seem to take a lead."""

from tests.support.pages import FIELDS, FORM, MOBILE, POST, Page, scripted

GAP = '<div style="height:2500px"></div>'
# The words are Estonian, which is in none of the visitor's lists.
LOCKED = (
    f'<a href="#k">Kontakt</a>{GAP}<div id="k">{FORM}</div><style>.locked {{ overflow:hidden }}</style>'
    '<div id="c" style="position:fixed;bottom:0"><button>Seaded</button><button onclick="c.remove(); %s">Nõustun'
    '</button></div><script>document.body.className = "locked"</script>'
)
REVIEWED = (
    f'<form id="f"><div id="a">{FIELDS}<button>%s</button></div><div id="r" hidden>%s</div></form><script>'
    "const review = (on) => { a.hidden = on; r.hidden = !on };"
    "f.onsubmit = (event) => { event.preventDefault(); review(true) }</script>"
)
SEND = f'<button type="button" onclick="{POST}">%s</button>'
BACK = '<button type="button" onclick="review(false); %s">%s</button>'
CALENDAR = (
    '<input name="day" readonly onclick="cal.hidden = false"><div id="cal" hidden style="position:absolute" '
    'onclick="if (!event.target.className) { f.day.value = event.target.innerText; cal.hidden = true }">'
    + "".join(f'<span class="{"disabled" * (day > 20)}">{day}</span> ' for day in range(1, 31))
    + "</div>"
)
ERROR = '<p id="why" class="error"></p>'

WORKING = {
    "a lock that its banner lifts": Page(LOCKED % "document.body.className = ''", on=MOBILE),
    "a curtain that a script fades out tick by tick": Page(
        f'{FORM}<div id="c" hidden style="position:fixed;inset:0;background:white"></div><script>let left = 70;'
        "document.forms[0].elements[0].onblur = () => { if (left < 70) return; left--; c.hidden = false;"
        "const fade = setInterval(() => { c.style.opacity = left / 70;"
        "if (!left--) { c.remove(); clearInterval(fade) } }, 13) }</script>"
    ),
    "a plain link that opens the form": Page(
        '<style>#more:not(:target) { display:none }</style><a href="#">Home</a> <a href="#more">Our story</a>'
        f'<section id="more">{FORM}</section>'
    ),
    "a form that shows a moment after scrolling stops": Page(
        f'{GAP}<div id="r" style="opacity:0">{FORM}</div>{GAP}<script>let timer; onscroll = () => {{'
        "clearTimeout(timer); timer = setTimeout(() => {"
        "const { y } = r.getBoundingClientRect(); r.style.opacity = +(y > 0 && y < innerHeight) }, 250) }</script>"
    ),
    "a button in a menu that draws the form, which is sent in base64": Page(
        '<button onclick="m.hidden = false">☰</button><div id="m" hidden><button id="o">Küsi pakkumist</button></div>'
        f'<template id="t"><form id="f">{FIELDS}<button>Saada</button></form></template><script>o.onclick = () => {{'
        "m.replaceWith(t.content); f.onsubmit = (event) => { event.preventDefault();"
        "fetch('/leads', {method: 'POST', body: btoa(JSON.stringify({to: f.email.value}))}) } }</script>"
    ),
    "a folded form in a footer that the page slides off, with a honeypot to one side": Page(
        f'<div style="position:relative;z-index:1;background:white;margin-bottom:200px">{GAP}'
        '<button onclick="m.style.height = `auto`">Veel</button></div><div style="position:fixed;bottom:0">'
        '<div id="m" style="height:20px;overflow:hidden"><p style="height:40px"></p>'
        + scripted(f"if (!f.w.value) {POST}", FIELDS + '<p style="position:absolute;left:-5000px"><input name="w"></p>')
    ),
    "a review step whose Back must not be pressed": Page(
        REVIEWED % ("確認する", SEND % "この内容で進める" + BACK % ("throw Error('back')", "戻る"))
    ),
    "a review step whose Back is known only by its effect": Page(
        REVIEWED % ("Edasi", SEND % "Saada" + BACK % ("", "Tagasi"))
    ),
    "a mask that puts the cursor right a moment after each key": Page(
        scripted(f"if (f.tel.value.startsWith('415')) {POST}", '<input type="tel" name="tel">')
        + "<script>f.tel.oninput = () => { f.tel.setSelectionRange(0, 0);"
        "setTimeout(() => f.tel.setSelectionRange(99, 99), 20) }</script>"
    ),
    "a drawn calendar, and a guard against haste": Page(
        scripted(f"if (f.day.value && Date.now() - began > 15000) {POST}", FIELDS + CALENDAR)
        + "<script>const began = Date.now()</script>",
        on=MOBILE,
    ),
    "an address field known only by what it refuses, and checked before it is sent": Page(
        scripted(
            "f.to.ariaInvalid = !f.to.value.includes('@'); if (f.to.ariaInvalid === 'true') return;"
            f"await fetch('/check-address', {{method: 'POST', body: f.to.value}}); setTimeout(() => {POST}, 100)",
            '<label>Nimi <input name="a"></label><label>Kuhu vastame <input name="to"></label>',
        )
    ),
}

FAILING = {
    "a lock that is never lifted, though a link jumps past it": Page(
        LOCKED % "", lead="lost", says="cannot be scrolled to"
    ),
    "a page that a finger cannot move": Page(
        f"<style>html {{ touch-action:none }}</style>{GAP}{FORM}",
        lead="lost",
        says="cannot be scrolled to",
        on=MOBILE,
    ),
    "an address that is only checked and measured": Page(
        scripted(
            "navigator.sendBeacon('/e', JSON.stringify({event: 'seen', email: f.email.value})); f.innerHTML = 'Thanks'"
        )
        + "<script>f.email.onblur = () => setTimeout(fetch, 200, '/x', {method: 'POST', body: new FormData(f)})"
        "</script>",
        lead="lost",
        says="only to analytics",
    ),
    "an address that is checked on submit, at a neutral URL": Page(
        scripted("await fetch('/ajax', {method: 'POST', body: f.email.value}); f.innerHTML = 'Thanks'"),
        lead="undecided",
        says="Only the address went to /ajax",
    ),
    "a dead form that comes back empty": Page(
        scripted(
            "if (window.once) throw Error('twice'); once = true; const blank = f.innerHTML;"
            "f.innerHTML = 'Thanks'; setTimeout(() => f.innerHTML = blank, 200)"
        ),
        lead="lost",
    ),
    "a question that only a person can answer": Page(
        scripted(
            f"if (f.sum.value == 7) {POST}; else why.innerText = 'Vale vastus'",
            f'{FIELDS}<label>Kolm ja neli <input name="sum" type="number"></label>{ERROR}',
        ),
        lead="undecided",
        says="Vale vastus",
    ),
    "a form in a closed shadow root": Page(
        f"<div id=\"h\"></div><script>h.attachShadow({{mode: 'closed'}}).innerHTML = `{FORM}`</script>",
        lead="undecided",
        says="closed shadow root",
    ),
}
