- insert:
    - id: a2a-node
      name: dsh-a2a-node
      config: {}
    # Keeps dsh's list of sessions and its cache of titles from slowing down as conversations accumulate.
    - id: a2a-node-storage
      name: dsh-a2a-node/storage
# These two rows of dsh's web profile read every session as they load, so they wait for the row above.
- id: workspace
  inject: [a2aNodeSidebar]
- id: session-projection-cache
  inject: [a2aNodeCacheFile]
