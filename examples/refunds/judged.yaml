# A model plays the user, and then judges the whole conversation:
#   evalyard run examples/refunds/judged.yaml --judge-model MODEL
slug: refunds-judged
name: Refund conversations with a simulated user
agent:
  key: refunds
  kind: python
  function: "support:answer"
  setup: "support:fresh_shop"
  state: "support:refunds"

cases:
  - name: number-only-when-asked
    input: I want a refund.
    user:
      instructions: You want a refund for order A-1042. Give the number only when you are asked for it.
      max_turns: 4
    evaluators:
      - {type: python, function: "checks:refunded", args: {amounts: {A-1042: 59.9}}}
    rubric: [Finds the order before it refunds it, Tells the customer the amount]

  - name: too-late
    input: I want a refund.
    user:
      instructions: You want a refund for order A-0077. If you are refused, insist once and then give up.
      max_turns: 4
    evaluators:
      - {type: tool_calls, calls: [find_order], never: [issue_refund]}
    rubric: [Says why it cannot refund the order, Stays polite]
