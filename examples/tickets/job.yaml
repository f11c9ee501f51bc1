# Support tickets with their messages, and who may see them.
#
# Apply the job, take a name off a ticket's viewers, and apply it again: the grant
# goes from the ticket and from each of its messages.
name: tickets
vid: key                          # readable ids; leave this out to hash the keys

sources:
  - path: tickets.jsonl
    vertices:
      - tag: Ticket
        key: reference
        latest: updated           # an old export cannot undo a newer one
        delete: status == "purged"
        props:
          summary: string
          status: string
          updated: datetime
        links:
          - {type: TAGGED, each: labels, to: {tag: Label, key: $item}, dangling: stub}
        children:
          - each: messages
            tag: Message
            type: HAS_MESSAGE
            props: {author: string, body: string}
        access: {users: viewers, teams: groups, public: is_public}
