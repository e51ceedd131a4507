shared:
  ends: &ends
    - ${{ args.relations.map(r, r.from) }}
    - ${{ args.relations.map(r, r.to) }}
  # `open_nodes` would miss a relation between entities that do not exist.
  relations: &relations
    tool: read_graph
    state:
      relations: ${{ memory_relations(result.json.relations, args.relations) }}

# Every write is harmless to repeat: the server skips what is there already, or gone.
tools:
  # These two answer from the whole graph, so they need a grant on `*`.
  read_graph:
    class: read
  search_nodes:
    class: read
  open_nodes:
    class: read
    resource: ${{ args.names }}

  create_entities:
    class: write
    resource: ${{ args.entities.map(e, e.name) }}
    summary: Remember ${{ args.entities.map(e, e.name).join(", ") }}
    consequence: >-
      Every agent that reads this memory will find them. A name that exists is left as it is.
    reversibility: reversible
    observe:
      tool: open_nodes
      args:
        names: ${{ args.entities.map(e, e.name) }}
      state:
        entities: ${{ memory_entities(result.json.entities, args.entities.map(e, e.name)) }}
    # The server reports success for a name that it skipped. This makes that a mismatch.
    expect:
      entities: ${{ memory_entities(args.entities, args.entities.map(e, e.name)) }}
    undo:
      when: before.entities.exists(name, before.entities[name] == null)
      tool: delete_entities
      args:
        entityNames: ${{ args.entities.map(e, e.name).filter(n, before.entities[n] == null) }}
    repeat_window: 0

  add_observations:
    class: write
    resource: ${{ args.observations.map(o, o.entityName) }}
    summary: Add to what is known about ${{ args.observations.map(o, o.entityName).join(", ") }}
    consequence: Every agent that reads this memory will take these as facts.
    reversibility: reversible
    observe:
      tool: open_nodes
      args:
        names: ${{ args.observations.map(o, o.entityName) }}
      state:
        observations: >-
          ${{ memory_observations(result.json.entities, args.observations.map(o, o.entityName)) }}
    expect:
      observations: ${{ memory_added(before.observations, args.observations) }}
    undo:
      tool: delete_observations
      args:
        deletions: >-
          ${{ args.observations.map(o, {"entityName": dyn(o.entityName), "observations":
              dyn(o.contents.filter(text, !(text in before.observations[o.entityName])))}) }}
    repeat_window: 0

  create_relations:
    class: write
    resource: *ends
    summary: >-
      Remember that
      ${{ args.relations.map(r, r.from + " " + r.relationType + " " + r.to).join("; ") }}
    consequence: Every agent that reads this memory will take these as facts.
    reversibility: reversible
    observe: *relations
    expect:
      relations: ${{ memory_relations(args.relations, args.relations) }}
    undo:
      when: args.relations.exists(r, !(r in before.relations))
      tool: delete_relations
      args:
        relations: ${{ args.relations.filter(r, !(r in before.relations)) }}
    repeat_window: 0

  delete_entities:
    class: destructive
    resource: ${{ args.entityNames }}
    summary: Forget ${{ args.entityNames.join(", ") }}
    consequence: >-
      The entities go, with their observations and relations. Undo brings back the entities and
      their observations, but not the relations.
    reversibility: partial
    observe:
      tool: read_graph
      state:
        entities: ${{ memory_entities(result.json.entities, args.entityNames) }}
        relations: >-
          ${{ result.json.relations.filter(r,
              r.from in args.entityNames || r.to in args.entityNames) }}
    expect:
      entities: ${{ memory_entities([], args.entityNames) }}
      relations: []
    undo:
      when: before.entities.exists(name, before.entities[name] != null)
      tool: create_entities
      args:
        entities: >-
          ${{ args.entityNames.distinct().filter(n, before.entities[n] != null).map(n, {
              "name": dyn(n),
              "entityType": before.entities[n].type,
              "observations": before.entities[n].observations}) }}
    repeat_window: 0

  delete_observations:
    class: destructive
    resource: ${{ args.deletions.map(d, d.entityName) }}
    summary: Forget facts about ${{ args.deletions.map(d, d.entityName).join(", ") }}
    consequence: These observations go; the entities stay.
    reversibility: reversible
    observe:
      tool: open_nodes
      args:
        names: ${{ args.deletions.map(d, d.entityName) }}
      state:
        observations: >-
          ${{ memory_observations(result.json.entities, args.deletions.map(d, d.entityName)) }}
    expect:
      observations: ${{ memory_deleted(before.observations, args.deletions) }}
    undo:
      tool: add_observations
      args:
        observations: >-
          ${{ args.deletions.filter(d, before.observations[d.entityName] != null).map(d, {
              "entityName": dyn(d.entityName),
              "contents": dyn(d.observations.filter(t, t in before.observations[d.entityName]))}) }}
    repeat_window: 0

  delete_relations:
    class: destructive
    resource: *ends
    summary: >-
      Forget that
      ${{ args.relations.map(r, r.from + " " + r.relationType + " " + r.to).join("; ") }}
    consequence: These relations go; the entities stay.
    reversibility: reversible
    observe: *relations
    expect:
      relations: []
    undo:
      when: before.relations.size() > 0
      tool: create_relations
      args:
        relations: ${{ before.relations }}
    repeat_window: 0
