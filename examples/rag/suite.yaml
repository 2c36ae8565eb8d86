# Checks of what was retrieved and what was said. They need no key:
#   evalyard run examples/rag/suite.yaml
slug: rag
name: Help desk retrieval
agent: {key: help-desk, kind: python, function: "bot:answer"}

cases:
  - name: returns
    input: How long do I have to return an item?
    metadata: {topic: orders}
    evaluators:
      - {type: retrieved, value: returns-policy, top_k: 1}
      - {type: words, value: 30 days}

  - name: shipping
    input: When is shipping free?
    metadata: {topic: orders}
    evaluators:
      - {type: retrieved, value: free for orders over}
      - {type: words, value: $50}

  - name: not-in-the-passages
    input: Do you sell gift cards?
    metadata: {topic: unknown}
    evaluators:
      - {type: contains, value: do not know}
