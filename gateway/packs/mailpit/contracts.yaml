shared:
  read: &read
    class: read
    resource: messages

tools:
  GetMessagesParams: *read
  SearchParams: *read
  GetMessageParams: *read
  GetHeadersParams: *read

  SendMessageParams:
    class: operate
    resource: ${{ mailpit_recipients(args.body) }}
    summary: >-
      Send "${{ args.body.?Subject.orValue("") }}" to
      ${{ mailpit_recipients(args.body).join(", ") }}
    consequence: The message is sent, and cannot be recalled.
    reversibility: irreversible
    # Mailpit takes no idempotency key. This lets a search find a message whose reply was lost.
    inject:
      body.Headers.Message-Id: <${{ operation.id }}@counterseal.invalid>
    observe: &sent
      tool: SearchParams
      args:
        query: message-id:${{ operation.id }}@counterseal.invalid
      state: ${{ mailpit_delivered(result.json.messages) }}
    confirm: *sent
    expect:
      messages: 1
      recipients: ${{ mailpit_recipients(args.body) }}
    editable: [body]

  DeleteMessagesParams:
    class: destructive
    resource: messages
    summary: Delete ${{ size(args.body.IDs) }} of the messages in Mailpit
    consequence: They are deleted for good.
    reversibility: irreversible
    observe:
      tool: GetMessagesParams
      args: {limit: 1000}
      state:
        subjects: ${{ result.json.messages.filter(m, m.ID in args.body.IDs).map(m, m.Subject) }}
    # That a message beyond the newest thousand is not listed proves nothing.
    expect: '${{ size(before.subjects) == size(args.body.IDs.distinct()) ? {"subjects": []} : {} }}'

  # Not picked, but `request` reaches them, and each makes Mailpit contact other servers.
  ReleaseMessageParams:
    class: operate
    resource: ${{ args.body.To }}
    consequence: The message is relayed to real recipients, and cannot be recalled.
    reversibility: irreversible
  LinkCheckParams: &fetches
    class: operate
    resource: messages
    consequence: Mailpit contacts other servers with the message, or with addresses found in it.
  HTMLCheckParams: *fetches
  SpamAssassinCheckParams: *fetches
