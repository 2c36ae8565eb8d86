#!/bin/sh
# Two versions of the shop's agent: the better one is refused for the one case that it breaks.
# Then an agent whose answers vary, which is allowed.
# Then an agent that says the right thing and does the wrong one.
# Then two landing pages in a real browser: one fails for losing its lead.
# EVALYARD is the path of the evalyard command. EVALYARD_HOME should name a new folder.
set -eu

EVALYARD=${EVALYARD:-evalyard}
: "${EVALYARD_HOME:?Set it to a new folder for the data of this demo}"
shop=$(dirname "$0")

tell() { printf '\n== %s\n' "$*"; }
stop() { printf '\nThe demo did not go as described: %s\n' "$*" >&2; exit 1; }

# step CODES ARGUMENT...: shows and runs a command, which must exit with one of the digits in CODES.
step() {
    wanted=$1
    shift
    printf '\n$ evalyard %s\n' "$*"
    code=0
    "$EVALYARD" "$@" || code=$?
    case $wanted in *"$code"*) ;; *) stop "that command exited with $code." ;; esac
}

# holds PATTERN ARGUMENT...: the command's JSON must match.
holds() {
    pattern=$1
    shift
    "$EVALYARD" "$@" --json | grep -q "$pattern" || stop "evalyard $* does not give $pattern."
}

if "$EVALYARD" agent show shop-agent >/dev/null 2>&1; then
    stop "$EVALYARD_HOME already has shop-agent. Set EVALYARD_HOME to a new folder."
fi

tell "Version 1 matches keywords, so it fails the four misspelt questions."
step 1 run "$shop/customers.yaml"

tell "Nothing is in production yet, so one complete run is enough to promote it."
step 0 agent promote shop-agent --version 1 --yes

tell "Version 2 corrects spelling first, and passes 7 of 8 where version 1 passed 4."
step 0 agent add "$shop/agent_v2.yaml"
step 1 run shop-customers

tell "Case by case, it fixed four and broke one: it reads \"car\" as \"card\"."
step 1 eval compare
holds '"regressed":1,"fixed":4,"unchanged":3,"unknown":0' eval compare

tell "A higher pass rate does not excuse that. The gate refuses, and version 1 stays in production."
step 1 agent promote shop-agent --version 2 --yes
holds '"version":1,' agent production shop-agent

if [ -n "${EVALYARD_JUDGE_MODEL:-}" ]; then
    tell "$EVALYARD_JUDGE_MODEL now judges both versions against rubrics."
    step 01 run "$shop/judged.yaml"
    step 01 run shop-judged --agent-version 2
else
    tell "To have a model judge $shop/judged.yaml as well, run this again with one of:"
    echo "  EVALYARD_JUDGE_MODEL=anthropic/claude-sonnet-5-5 ANTHROPIC_API_KEY=..."
    echo "  EVALYARD_JUDGE_MODEL=openai/MODEL OPENAI_BASE_URL=http://127.0.0.1:11434/v1"
fi

tell "This agent varies, as a model does: now and then it leaves the order's number out of its answer."
step 1 run "$shop/varying.yaml" --agent-label monday

tell "Promoting it measures its baseline, by drawing each case five times."
step 0 agent promote order-agent --version 1 --yes

tell "The same code now fails cases that it passed on Monday. Only those that it nearly always passed are drawn again."
step 1 run "$shop/varying.yaml" --agent-label tuesday

tell "Those failures were noise, so the gate allows it."
step 0 agent gate order-agent --version 2
holds '"noise":[1-9]' agent gate order-agent --version 2

tell "A Python agent gives refunds. Its cases check what it says, the tools that it calls, and the orders afterwards."
step 1 run "$shop/refunds.yaml"
holds '"passed":1,"failed":1' eval runs --suite shop-refunds
tell "It told the customer that A-1042 was refunded, which is the right answer. It refunded A-1043, so it fails."

landing=$(dirname "$shop")/landing
tell "Another agent builds landing pages. A real browser fills in each form, on desktop and on mobile."
printf '\n$ evalyard --org local run %s\n' "$landing/suite.yaml"
code=0
"$EVALYARD" --org local run "$landing/suite.yaml" || code=$?
if [ "$code" = 2 ]; then
    tell "This part was refused. If it lacks a browser, run 'make setup', or set EVALYARD_CHROMIUM to a Chromium."
else
    holds '"failures":{"lead_capture":1}' eval runs --suite landing-pages
    holds '"passed":1,"failed":1' eval runs --suite landing-pages
    tell "harbour-lofts looks as good as coffee-club and says \"Thank you!\", but the lead went nowhere, so it fails."
fi

tell "To see all this in the dashboard, run the following, and open the sign-in link that it prints:"
printf '  EVALYARD_HOME="%s" "%s" serve\n' "$EVALYARD_HOME" "$EVALYARD"
