# Moves a graph out of ArangoDB. The files are as this command writes them:
#
#   arangoexport --type jsonl --collection people --collection projects --collection follows
#
# Export and apply again whenever you like: only the changes are sent.
name: migration

sources:
  # _id is the key, because _from and _to hold it.
  - path: export/people.jsonl
    vertices:
      - tag: Person
        key: _id
        props:
          handle: {type: string, field: _key}
          name: string
          city: {type: string, field: address.city}

  - path: export/projects.jsonl
    vertices:
      - tag: Project
        key: _id
        props:
          handle: {type: string, field: _key}
          title: string
          started: date

  # An edge collection may point into several collections: one mapping for each.
  - path: export/follows.jsonl
    edges:
      - type: FOLLOWS
        where: '_to startsWith "people/"'
        from: {tag: Person, key: _from}
        to: {tag: Person, key: _to}
        key: _key                 # keeps parallel edges apart
        props: {channel: string}
      - type: FOLLOWS
        where: '_to startsWith "projects/"'
        from: {tag: Person, key: _from}
        to: {tag: Project, key: _to}
        key: _key
        props: {channel: string}
