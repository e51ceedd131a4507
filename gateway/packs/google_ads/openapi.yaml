# The part of the Google Ads REST interface that this pack covers.
openapi: 3.1.0
info: {title: Google Ads, version: v26}
servers:
  - url: /v26

paths:
  /customers/{customer_id}/googleAds:search:
    parameters: &customer
      - name: customer_id
        in: path
        description: The account's id, such as 1234567890.
        schema: {type: string}
    post:
      operationId: search
      summary: Run a report
      description: >-
        Runs a Google Ads Query Language query, such as SELECT campaign.name, metrics.cost_micros
        FROM campaign WHERE segments.date DURING LAST_7_DAYS. A reply with nextPageToken has more
        pages.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [query]
              properties:
                query: {type: string}
                pageToken: {type: string, description: The nextPageToken of the page before.}
                validateOnly: {type: boolean}
                searchSettings: {type: object}

  /customers/{customer_id}/campaigns:mutate:
    parameters: *customer
    post:
      operationId: mutate_campaigns
      summary: Create, enable, pause, change or remove campaigns
      description: >-
        A new campaign is PAUSED unless its status says otherwise. To enable or pause one, give
        {"update": {"resourceName": "customers/1234567890/campaigns/1", "status": "ENABLED"}}.
        To remove one for good, give {"remove": "customers/1234567890/campaigns/1"}.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [operations]
              properties:
                operations:
                  type: array
                  items: {$ref: "#/components/schemas/CampaignOperation"}
                <<: &options
                  partialFailure: {type: boolean, description: Run the valid operations anyway.}
                  validateOnly: {type: boolean, description: Only report errors.}
                  responseContentType: {enum: [RESOURCE_NAME_ONLY, MUTABLE_RESOURCE, 1, 2]}

  /customers/{customer_id}/campaignBudgets:mutate:
    parameters: *customer
    post:
      operationId: mutate_budgets
      summary: Create, change or remove campaign budgets
      description: >-
        To create one of 50 a day, give {"create": {"name": "Spring", "amountMicros": "50000000"}}.
        To change one, give {"update": {"resourceName": "customers/1234567890/campaignBudgets/1",
        "amountMicros": "80000000"}}. Several campaigns may share a budget.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [operations]
              properties:
                operations:
                  type: array
                  items: {$ref: "#/components/schemas/BudgetOperation"}
                <<: *options

  /customers/{customer_id}/googleAds:mutate:
    parameters: *customer
    post:
      operationId: mutate
      summary: Change budgets and campaigns together
      description: >-
        A budget created with a negative id in its resourceName, such as
        customers/1234567890/campaignBudgets/-1, can be used by a later operation in the list.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [mutateOperations]
              properties:
                mutateOperations:
                  type: array
                  items:
                    type: object
                    additionalProperties: true
                    properties:
                      campaignOperation: {$ref: "#/components/schemas/CampaignOperation"}
                      campaignBudgetOperation: {$ref: "#/components/schemas/BudgetOperation"}
                <<: *options

components:
  schemas:
    CampaignOperation:
      type: object
      description: Exactly one of create, update and remove.
      properties:
        create:
          allOf:
            - $ref: "#/components/schemas/Campaign"
            - required: [name]
        update: {$ref: "#/components/schemas/Campaign"}
        updateMask: &mask
          type: string
          description: The fields to update, with commas between. By default, those given.
        remove: &remove {type: string, description: A resource name.}
    BudgetOperation:
      type: object
      description: Exactly one of create, update and remove.
      properties:
        create: {$ref: "#/components/schemas/Budget"}
        update: {$ref: "#/components/schemas/Budget"}
        updateMask: *mask
        remove: *remove
    Campaign:
      type: object
      description: Takes Google's other campaign fields too. A new one needs a bidding strategy.
      additionalProperties: true
      properties:
        resourceName: {type: string}
        name: {type: string}
        status: {enum: [ENABLED, PAUSED, REMOVED]}
        campaignBudget: {type: string, description: The budget's resource name.}
        advertisingChannelType:
          type: [string, integer]
          description: Needed for a new campaign, such as SEARCH or DISPLAY.
        containsEuPoliticalAdvertising:
          type: [string, integer]
          description: >-
            The advertiser's own declaration, CONTAINS_EU_POLITICAL_ADVERTISING or
            DOES_NOT_CONTAIN_EU_POLITICAL_ADVERTISING. Needed for a new campaign.
        manualCpc: {type: object}
    Budget:
      type: object
      description: Takes Google's other budget fields too.
      additionalProperties: true
      properties:
        resourceName: {type: string}
        name: {type: string}
        amountMicros:
          type: string
          description: The average spend a day, in millionths of the account's currency.
        totalAmountMicros:
          type: string
          description: The cap for a campaign's whole run, where period is CUSTOM_PERIOD.
        explicitlyShared: {type: boolean, description: True unless given.}
