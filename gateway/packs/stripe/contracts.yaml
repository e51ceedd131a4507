shared:
  keyed: &keyed
    idempotency: {header: Idempotency-Key}
    # Stripe is still at work on an earlier try with this key, and did nothing for this one.
    retry_when: reply.status == 409 && reply.json.error.code == "idempotency_key_in_use"
  # Keys are forgotten after a day, and cannot be looked up. This mark stays, and can be found.
  marked: &marked
    body.metadata.counterseal_operation: ${{ operation.id }}
  subscription: &subscription
    tool: get_subscription
    args: {subscription: "${{ args.subscription }}"}
    state: ${{ stripe.subscription_state(result.json) }}
    absent: result.status == 404

tools:
  get_balance: {class: read, resource: balance}
  list_charges: {class: read, resource: charges}
  get_charge: {class: read, resource: "charges/${{ args.charge }}"}
  list_refunds: {class: read, resource: "charges/${{ args.charge }}"}
  list_customers: {class: read, resource: customers}
  get_customer: {class: read, resource: "customers/${{ args.customer }}"}
  list_subscriptions: {class: read, resource: subscriptions}
  get_subscription: {class: read, resource: "subscriptions/${{ args.subscription }}"}
  list_payouts: {class: read, resource: payouts}
  get_payout: {class: read, resource: payouts}

  create_refund:
    <<: *keyed
    class: operate
    resource: charges/${{ args.body.charge }}
    summary: Refund ${{ stripe.refund_amount(args.body, before).text }} of ${{ args.body.charge }}
    consequence: ${{ stripe.refund_consequence(args.body, before) }}
    reversibility: irreversible
    amount:
      minor: ${{ stripe.refund_amount(args.body, before).minor }}
      currency: ${{ stripe.refund_amount(args.body, before).currency }}
    inject: *marked
    # Without an amount Stripe would refund whatever is left by then, which may be more.
    pin:
      body.amount: ${{ stripe.refund_amount(args.body, before).units }}
    observe: &refund
      tool: inspect_refund
      args: {charge: "${{ args.body.charge }}", operation: "${{ operation.id }}"}
      state: ${{ result.json }}
      pending: result.json["refund status"] in ["pending", "requires_action"]
      failed: result.json["refund status"] in ["failed", "canceled"]
    # With `observe` alone, a later change to the charge would make a retry count as a new refund.
    confirm: *refund
    expect:
      refund: ${{ stripe.refund_amount(args.body, before).text }}
      refund status: succeeded
    repeat_window: 24h
    editable: [body.amount]

  create_payout:
    <<: *keyed
    class: operate
    resource: payouts
    summary: >-
      Pay out ${{ stripe.payout_amount(args.body).text }} to
      ${{ args.body.?destination.orValue("the default account for that currency") }}
    consequence: >-
      The money leaves the Stripe balance${{ args.body.?method.orValue("") == "instant"
      ? " at once, for a fee" : "" }}. It cannot be recalled from here.
    reversibility: irreversible
    amount:
      minor: ${{ stripe.payout_amount(args.body).minor }}
      currency: ${{ stripe.payout_amount(args.body).currency }}
    inject: *marked
    observe:
      tool: inspect_payout
      args: {currency: "${{ args.body.currency }}", operation: "${{ operation.id }}"}
      state: ${{ result.json }}
      pending: result.json["payout status"] in ["pending", "in_transit"]
      failed: result.json["payout status"] in ["failed", "canceled"]
      volatile: [available]
    confirm:
      tool: get_payout
      args: {payout: "${{ reply.json.id }}"}
      state: ${{ stripe.payout_state(result.json) }}
      pending: result.json.status in ["pending", "in_transit"]
      failed: result.json.status in ["failed", "canceled"]
    expect: >-
      ${{ {"payout": stripe.payout_amount(args.body).text, "payout status": "paid",
      ?"destination": args.body.?destination} }}
    # Most take days, and the next payout waits for as long as this one is being verified.
    verify_for: 30s
    repeat_window: 12h
    editable: [body.amount, body.description, body.statement_descriptor]

  # Stripe takes no key with a DELETE. A lost answer is settled by reading.
  cancel_subscription:
    class: destructive
    resource: subscriptions/${{ args.subscription }}
    summary: Cancel the subscription ${{ args.subscription }} now
    consequence: >-
      It ends at once and cannot be resumed. Unused time is not credited, and Stripe stops
      collecting the customer's open invoices.
    reversibility: irreversible
    observe: *subscription
    expect: {status: canceled}

  update_subscription:
    <<: *keyed
    class: operate
    resource: subscriptions/${{ args.subscription }}
    summary: >-
      ${{ args.body.cancel_at_period_end ? "Cancel" : "Renew" }} the subscription
      ${{ args.subscription }} at the end of its period
    consequence: >-
      ${{ args.body.cancel_at_period_end ? "It runs until then, and is not renewed."
      : "The customer goes on being charged." }}
    reversibility: reversible
    observe: *subscription
    expect:
      cancel_at_period_end: ${{ args.body.cancel_at_period_end }}
    undo:
      when: has(before.cancel_at_period_end)
      tool: update_subscription
      args:
        subscription: ${{ args.subscription }}
        body: {cancel_at_period_end: "${{ before.cancel_at_period_end }}"}

  update_customer:
    <<: *keyed
    class: '${{ has(args.body.email) ? "operate" : "write" }}'
    resource: customers/${{ args.customer }}
    summary: Update the customer ${{ args.customer }}
    consequence: >-
      The fields shown are overwritten.${{ has(args.body.email)
      ? " Invoices and receipts go to this e-mail address from now on." : "" }}
    reversibility: reversible
    observe:
      tool: get_customer
      args: {customer: "${{ args.customer }}"}
      state: ${{ stripe.customer_state(result.json, args.body) }}
      absent: result.status == 404 || (!result.is_error && has(result.json.deleted))
    expect: ${{ args.body }}
    undo:
      when: has(before.name)
      tool: update_customer
      args:
        customer: ${{ args.customer }}
        body: ${{ stripe.customer_restored(before, args.body) }}
    editable: [body.name, body.phone, body.description, body.address, body.metadata]
