# The judge lists each answer's claims and quotes a passage for each:
#   evalyard run examples/rag/judged.yaml --judge-model MODEL
slug: rag-judged
name: Help desk answers rest on their passages
agent: {key: help-desk, kind: python, function: "bot:answer"}

defaults:
  evaluators: [{type: grounded}]

cases:
  - name: returns
    input: How long do I have to return an item?
    evaluators: [{type: retrieved, value: returns-policy}]
    rubric: [Gives the time allowed for a return]

  - name: not-in-the-passages
    input: Do you sell gift cards?
    rubric: [Admits that it does not know]
