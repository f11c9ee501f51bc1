# A small lending library: members, books, and who borrowed what.
name: library

sources:
  - path: members.csv
    vertices:
      - tag: Member
        key: id
        props:
          id: string
          name: string
          joined: date

  - path: books.jsonl
    vertices:
      - tag: Book
        key: shelfmark
        props:
          shelfmark: string
          title: string
          pages: int

  - path: loans.csv
    edges:
      - type: BORROWED
        from: {tag: Member, key: member}
        to: {tag: Book, key: book}
        key: day                  # a member may borrow the same book again
        props:
          day: date
          returned: bool
