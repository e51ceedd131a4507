shared:
  read: &read
    class: read
    resource: ${{ args.path }}
  missing: &missing >-
    result.is_error && result.text.matches("^(Error: )?(ENOENT|Parent directory does not exist)")
  file: &file
    tool: read_text_file
    args:
      path: ${{ args.path }}
    state:
      exists: true
      content: ${{ result.text }}
    absent: *missing
  put_back: &put_back
    # Content that is not text does not survive being read as text.
    when: before.exists && !before.content.matches("[\uFFFD\u2400]")
    tool: write_file
    args:
      path: ${{ args.path }}
      content: ${{ before.content }}

tools:
  read_file: *read
  read_text_file: *read
  read_media_file: *read
  list_directory: *read
  list_directory_with_sizes: *read
  directory_tree: *read
  search_files: *read
  get_file_info: *read
  read_multiple_files:
    class: read
    resource: ${{ args.paths }}
  list_allowed_directories:
    class: read
    resource: none

  write_file:
    class: write
    resource: ${{ args.path }}
    summary: Write the file ${{ args.path }}
    consequence: The file is created, or all that it holds is replaced.
    reversibility: reversible
    observe: *file
    expect:
      exists: true
      content: ${{ args.content }}
    undo: *put_back
    editable: [content]

  edit_file:
    class: write
    also_reads: true
    resource: ${{ args.path }}
    summary: >-
      ${{ args.?dryRun.orValue(false) ? "Try out an edit of" : "Edit" }} the file ${{ args.path }}
    consequence: The matching passages are replaced. Windows line endings become Unix ones.
    reversibility: reversible
    observe: *file
    expect: >-
      ${{ !before.exists ? {"exists": true}
          : args.?dryRun.orValue(false) ? before
          : {"exists": true, "content": edited_text(before.content, args.edits)} }}
    undo: *put_back

  create_directory:
    class: write
    resource: ${{ args.path }}
    summary: Create the folder ${{ args.path }}
    consequence: The folder is created if it is missing. This server cannot remove it again.
    reversibility: partial
    observe:
      tool: get_file_info
      args:
        path: ${{ args.path }}
      state:
        exists: true
        folder: '${{ result.text.contains("isDirectory: true") }}'
      absent: *missing
    expect:
      exists: true
      folder: true
    repeat_window: 0

  move_file:
    class: write
    resource:
      - ${{ args.source }}
      - ${{ args.destination }}
    summary: Move ${{ args.source }} to ${{ args.destination }}
    consequence: Whatever refers to the old path no longer finds it.
    reversibility: reversible
    observe:
      tool: read_multiple_files
      args:
        paths: ${{ [args.source, args.destination] }}
      state:
        source: ${{ file_at(result.text, [args.source, args.destination], 0) }}
        destination: ${{ file_at(result.text, [args.source, args.destination], 1) }}
    expect:
      source: nothing
      destination: ${{ before.source }}
    undo:
      when: before.destination == "nothing"
      tool: move_file
      args:
        source: ${{ args.destination }}
        destination: ${{ args.source }}
