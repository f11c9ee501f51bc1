package job

import _ "embed" // For Schema.

//go:generate go test -run TestSchemaIsCurrent -update

// Schema is the JSON Schema of a job file, for editors. It is generated from this
// package's types and their comments.
//
//go:embed job.schema.json
var Schema string
