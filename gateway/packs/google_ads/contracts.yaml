shared:
  mutate: &mutate
    class: ${{ ads_class(tool, args, before) }}
    resource: ${{ ads_resources(tool, args) }}
    summary: ${{ ads_summary(tool, args, before) }}
    consequence: ${{ ads_consequence(tool, args, before) }}
    amount:
      minor: ${{ ads_amount(tool, args, before) }}
      currency: ${{ before.currency }}
    observe:
      tool: inspect
      args:
        customer_id: ${{ args.customer_id }}
        tool: ${{ tool }}
        body: ${{ args.body }}
      state: ${{ result.json }}
    expect: ${{ ads_expected(tool, args, before) }}
    undo:
      when: size(ads_undo(tool, args, before)) > 0
      tool: mutate
      args:
        customer_id: ${{ args.customer_id }}
        body:
          mutateOperations: ${{ ads_undo(tool, args, before) }}

tools:
  search:
    class: read
    resource: ${{ args.customer_id }}
  inspect:
    class: read
    resource: ${{ args.customer_id }}
    expose: false
  mutate_campaigns: *mutate
  mutate_budgets: *mutate
  mutate: *mutate
