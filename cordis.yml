- insert:
    - id: a2a-node
      name: dsh-a2a-node
      config: {}
