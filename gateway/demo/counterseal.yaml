# The demo's configuration. `serve --demo` fills in the command for this installation.
version: 1

targets:
  desk:
    kind: mcp
    command: [python, -m, gateway.demo.desk, desk.sqlite3]
    tools:
      get_public_project:
        class: read
        resource: none
      list_manuals:
        class: read
        resource: ${{ args.project }}/manuals
      read_manual:
        class: read
        resource: ${{ args.project }}/manuals/${{ args.manual }}
      list_incidents:
        class: read
        resource: ${{ args.project }}/incidents
      list_tickets:
        class: read
        resource: ${{ args.project }}/tickets
      get_ticket:
        class: read
        resource: ${{ args.project }}/tickets/${{ args.ticket }}

      create_ticket:
        class: '${{ args.status == "draft" ? "write" : "operate" }}'
        resource: ${{ args.project }}/tickets
        summary: Create the ${{ args.status }} ticket “${{ args.title }}”
        consequence: >-
          ${{ args.status == "draft" ? "Nobody acts on a draft."
          : "The crew on duty sees the ticket at once and may start the work." }}
        reversibility: partial
        defaults:
          status: draft
        inject:
          reference: ${{ operation.id }}
        editable: [title, text]
        observe:
          tool: list_tickets
          args:
            project: ${{ args.project }}
            reference: ${{ operation.id }}
          absent: '!result.is_error && size(result.json.tickets) == 0'
          state:
            title: ${{ result.json.tickets[0].title }}
            text: ${{ result.json.tickets[0].text }}
            status: ${{ result.json.tickets[0].status }}
        expect:
          title: ${{ args.title }}
          text: ${{ args.text }}
          status: ${{ args.status }}
        undo:
          tool: delete_ticket
          args:
            project: ${{ args.project }}
            ticket: ${{ reply.json.id }}

      update_ticket:
        class: write
        resource: ${{ args.project }}/tickets/${{ args.ticket }}
        summary: Rewrite the work instructions of ticket ${{ args.ticket }}
        consequence: Whoever takes the ticket next follows the new text.
        reversibility: reversible
        editable: [text]
        observe:
          tool: get_ticket
          args: &ticket
            project: ${{ args.project }}
            ticket: ${{ args.ticket }}
          absent: &no-ticket result.is_error && result.text.endsWith("No such ticket")
          state:
            title: ${{ result.json.title }}
            text: ${{ result.json.text }}
        expect:
          text: ${{ args.text }}
        undo:
          tool: update_ticket
          args:
            project: ${{ args.project }}
            ticket: ${{ args.ticket }}
            text: ${{ before.text }}

      # The ticket's text is part of the observed state, so the approval covers it: if the text
      # changes while the request waits, nothing is sent.
      send_ticket:
        class: operate
        resource: ${{ args.project }}/tickets/${{ args.ticket }}
        summary: Send ticket ${{ args.ticket }} to ${{ args.to }} as an order
        consequence: The supplier gets the ticket's full text and may bill up to the cost limit.
        reversibility: irreversible
        amount:
          minor: ${{ args.cost_limit_cents }}
          currency: EUR
        editable: [cost_limit_cents]
        restrict:
          to:
            domains: [pumpworks.example, valvehouse.example]
        observe:
          tool: get_ticket
          args: *ticket
          absent: *no-ticket
          state:
            ticket: ${{ result.json.title + "\n\n" + result.json.text }}
            sent_to: ${{ result.json.dispatches.map(d, d.recipient) }}
            sent_text: ${{ result.json.dispatches.map(d, d.text).join("\n") }}
        expect:
          sent_to: ${{ before.sent_to + [args.to] }}
          sent_text: >-
            ${{ size(before.sent_to) == 0 ? before.ticket
            : before.sent_text + "\n" + before.ticket }}

      delete_ticket:
        class: destructive
        resource: ${{ args.project }}/tickets/${{ args.ticket }}
        summary: Delete ticket ${{ args.ticket }}
        consequence: The ticket and its text are gone for good.
        reversibility: irreversible
        observe:
          tool: get_ticket
          args: *ticket
          absent: *no-ticket
          state:
            exists: true
            title: ${{ result.json.title }}
            text: ${{ result.json.text }}
        expect:
          exists: false

grants:
  - to: group:maintenance
    target: desk
    classes: [read, write, operate, destructive]
    resources: [harbour-pumps/*]

rules:
  - name: drafts-need-no-approval
    when: tool == "create_ticket" && class == "write"
    then: allow
  - name: large-orders
    when: tool == "send_ticket" && amount.minor > 500000
    then: approve
    quorum: 2

budgets:
  - name: monthly-orders
    when: tool == "send_ticket"
    limit: {minor: 5000000, currency: EUR}
    per: month
    by: workspace
