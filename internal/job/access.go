package job

import "cmp"

// WithDefaults returns the block with every name of a label or a prop filled in.
func (a Access) WithDefaults() Access {
	a.Type, a.UserTag, a.TeamTag = cmp.Or(a.Type, "VISIBLE_TO"), cmp.Or(a.UserTag, "Account"), cmp.Or(a.TeamTag, "Team")
	a.NameProp, a.PublicProp = cmp.Or(a.NameProp, "name"), cmp.Or(a.PublicProp, "public")
	return a
}
