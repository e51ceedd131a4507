# The part of Stripe's API that this pack covers, with Stripe's own paths and fields. A body has only
# the fields whose effect its contract shows.
openapi: 3.1.0
info: {title: Stripe, version: 2026-06-24.dahlia}

x-shared:
  - &charge {type: string, pattern: "^(ch|py)_[A-Za-z0-9_]+$"}
  - &customer {type: string, pattern: "^cus_[A-Za-z0-9_]+$"}
  - &limit {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100}}
  - &starting_after
    name: starting_after
    in: query
    description: For the next page, the id of the last item of this one.
    schema: {type: string}
  - &of_customer {name: customer, in: query, schema: *customer}
  - &amount
    type: integer
    minimum: 1
    maximum: 999999999999
    description: >-
      In Stripe's units, as its reads give them: 1050 is 10.50 EUR, 1050 JPY or 1.050 KWD.
      ISK and UGX are given times 100.
  - &metadata
    type: object
    description: Texts by key. An empty text removes its key.
    additionalProperties: {type: string, maxLength: 500}
  - &text {type: string}
  - &nested {style: deepObject, explode: true}

paths:
  /v1/balance:
    get:
      operationId: get_balance
      summary: Get the account's balance in each currency

  /v1/charges:
    get:
      operationId: list_charges
      summary: List charges, newest first
      parameters:
        - *of_customer
        - name: payment_intent
          in: query
          description: Only the charges of this payment, such as pi_123.
          schema: {type: string}
        - *limit
        - *starting_after

  /v1/charges/{charge}:
    get:
      operationId: get_charge
      summary: Get a charge
      parameters:
        - {name: charge, in: path, schema: *charge}

  /v1/refunds:
    get:
      operationId: list_refunds
      summary: List the refunds of a charge, newest first
      parameters:
        - {name: charge, in: query, required: true, schema: *charge}
        - *limit
        - *starting_after
    post:
      operationId: create_refund
      summary: Refund a charge, or a part of it
      description: With no amount, all that is left of the charge is refunded.
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            encoding: {metadata: *nested}
            schema:
              type: object
              required: [charge]
              properties:
                charge: *charge
                amount: *amount
                reason: {type: string, enum: [duplicate, fraudulent, requested_by_customer]}
                metadata: *metadata

  /v1/payouts:
    get:
      operationId: list_payouts
      summary: List payouts, newest first
      parameters:
        - {name: status, in: query, schema: {type: string, enum: [pending, paid, failed, canceled]}}
        - *limit
        - *starting_after
    post:
      operationId: create_payout
      summary: Pay money out of the balance, to the account's own bank or card
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            encoding: {metadata: *nested}
            schema:
              type: object
              required: [amount, currency]
              properties:
                amount: *amount
                currency: {type: string, pattern: "^[A-Za-z]{3}$", description: "Such as eur."}
                destination:
                  type: string
                  pattern: "^(ba|card)_[A-Za-z0-9_]+$"
                  description: Left out, the default account for the currency.
                method: {type: string, enum: [standard, instant]}
                description: *text
                statement_descriptor: {type: string, maxLength: 22}
                metadata: *metadata

  /v1/payouts/{payout}:
    get:
      operationId: get_payout
      summary: Get a payout
      parameters:
        - {name: payout, in: path, schema: {type: string, pattern: "^po_[A-Za-z0-9_]+$"}}

  /v1/customers:
    get:
      operationId: list_customers
      summary: List customers, newest first
      parameters:
        - name: email
          in: query
          description: The whole address, in the letter case in which it is stored.
          schema: {type: string}
        - *limit
        - *starting_after

  /v1/customers/{customer}:
    parameters:
      - {name: customer, in: path, schema: *customer}
    get:
      operationId: get_customer
      summary: Get a customer
    post:
      operationId: update_customer
      summary: Change a customer's details
      description: Fields that are left out stay as they are. An empty text clears a field.
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            encoding: {address: *nested, metadata: *nested}
            schema:
              type: object
              properties:
                name: *text
                email: *text
                phone: *text
                description: *text
                address:
                  type: object
                  description: The whole address, with an empty text for each part that it lacks.
                  required: [line1, line2, postal_code, city, state, country]
                  additionalProperties: false
                  properties:
                    line1: *text
                    line2: *text
                    postal_code: *text
                    city: *text
                    state: *text
                    country: {type: string, pattern: "^([A-Z]{2})?$"}
                metadata: *metadata

  /v1/subscriptions:
    get:
      operationId: list_subscriptions
      summary: List the subscriptions that are not cancelled, newest first
      parameters: [*of_customer, *limit, *starting_after]

  /v1/subscriptions/{subscription}:
    parameters:
      - {name: subscription, in: path, schema: {type: string, pattern: "^sub_[A-Za-z0-9_]+$"}}
    get:
      operationId: get_subscription
      summary: Get a subscription
    post:
      operationId: update_subscription
      summary: Cancel a subscription at the end of its period, or take that back
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [cancel_at_period_end]
              properties:
                cancel_at_period_end: {type: boolean}
    delete:
      operationId: cancel_subscription
      summary: Cancel a subscription at once, for good
