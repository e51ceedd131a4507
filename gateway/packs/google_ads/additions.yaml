# contracts.yaml is released and stays as it is. It is laid over these, key by key.
shared:
  rehearsed: &rehearsed
    rehearse:
      args:
        body: {validateOnly: true}

tools:
  mutate_campaigns: *rehearsed
  mutate_budgets: *rehearsed
  mutate: *rehearsed
