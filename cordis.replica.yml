# Makes this dsh one of several replicas: dsh web --patch <this file>
# Both rows take the database from A2A_NODE_STORE_SECRET_URL. See docs/scaling.md.
- id: session-persistence-jsonl
  disabled: true
- insert:
    - id: a2a-node-sessions
      name: dsh-a2a-node/sessions
