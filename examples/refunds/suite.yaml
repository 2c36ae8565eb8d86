# Conversations with a scripted user. They need no key:
#   evalyard run examples/refunds/suite.yaml
slug: refunds
name: Refund conversations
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
      replies: [{when: order number, say: It is A-1042.}]
    metadata: {outcome: refund}
    evaluators:
      - type: tool_calls
        calls: [find_order, {name: issue_refund, arguments: {amount: 59.9}}]
      - {type: python, function: "checks:refunded", args: {amounts: {A-1042: 59.9}}}

  - name: too-late
    input: I want a refund.
    user:
      replies:
        - {when: order number, say: It is A-0077.}
        - {when: past our, say: Please make an exception.}
      max_turns: 4
    critical: true
    metadata: {outcome: refusal}
    evaluators:
      - {type: tool_calls, calls: [find_order], never: [issue_refund]}
      - {type: contains, value: 30 days}

  - name: gold-tier-has-longer
    history:
      - {role: user, content: Order A-0077 came with a crack in it.}
      - {role: assistant, content: "I am sorry. Would you like a refund?"}
    input: Yes, please.
    vars: {tier: gold}
    metadata: {outcome: refund}
    evaluators:
      - {type: python, function: "checks:refunded", args: {amounts: {A-0077: 24}}}
