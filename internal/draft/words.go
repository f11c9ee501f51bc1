package draft

import (
	"regexp"
	"slices"
	"strings"

	"github.com/jinzhu/inflection"

	"github.com/idemgraph/idemgraph/internal/audit/suspect"
)

// vocabulary is a set of lower-case words.
type vocabulary []string

func (v vocabulary) has(word string) bool { return slices.Contains(v, word) }

func (v vocabulary) hasAny(words []string) bool { return slices.ContainsFunc(words, v.has) }

func (v vocabulary) ends(words []string) bool { return len(words) > 0 && v.has(words[len(words)-1]) }

var (
	// idWords end the names of keys, the likeliest first.
	idWords vocabulary = strings.Fields("id ids pk key uuid guid uid vid oid code ref reference sku isbn slug number no nr num nummer 编号 編號 番号")
	// handleWords end the names by which others know a record that has an id too.
	handleWords vocabulary = strings.Fields("email mail login username handle slug code sku uuid")
	// textWords name digits that are no quantity.
	textWords vocabulary = strings.Fields("zip zipcode postal postcode plz phone telephone telefon tel mobile fax isbn ean gtin upc iban ssn")
	// roleWords name a column that points at a record, and kinWords one that points
	// at a record of its own kind.
	roleWords   vocabulary = strings.Fields("by assigned owner author creator user assignee sender recipient buyer seller member friend follower followee")
	kinWords    vocabulary = strings.Fields("parent manager mgr boss supervisor superior predecessor prerequisite prereq report reports mentor reply")
	personWords vocabulary = strings.Fields("person user account customer employee staff member")
	fromWords   vocabulary = strings.Fields("src source from origin start subject head")
	toWords     vocabulary = strings.Fields("dst dest destination target to end object tail")
	// versionWords name a column that orders the versions of a record.
	versionWords vocabulary = strings.Fields("updated modified changed version revision")
	timeWords    vocabulary = strings.Fields("at time timestamp ts date created updated modified")
	vagueWords   vocabulary = strings.Fields("data results rows values value part export stdin fd dev csv json tmp sheet tabelle feuil hoja")
	prepositions vocabulary = strings.Fields("by to via of in at for with from on")
)

func isVague(words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !vagueWords.has(word) })
}

// isEndName is true of from_id, but not of valid_from.
func isEndName(words []string) bool {
	return len(words) > 0 && (fromWords.has(words[0]) || toWords.has(words[0]))
}

// isRoleName is true of owner_id and assigned_to, but not of user_count.
func isRoleName(words []string) bool {
	if words = subject(words); len(words) > 1 && words[len(words)-1] == "to" {
		words = words[:len(words)-1]
	}
	return roleWords.ends(words) || kinWords.ends(words)
}

// isUsualName reports whether a cell is what columns are often called.
func isUsualName(cell string) bool {
	words := wordsOfName(cell)
	return len(words) > 0 && (words[len(words)-1] == "id" || len(words) == 1 && slices.Contains([]string{"name", "key", "code", "src", "source", "from"}, words[0]))
}

// joinedID is a compound of a language that sets no mark before its word for an id.
var joinedID = regexp.MustCompile(`^(.+)(nummer|编号|編號|番号)$`)

// wordsOfName leaves out the numbers that tell parts or twins apart, as in
// person_0_0 or person1, and the second id of _id.$oid or personId:ID.
func wordsOfName(name string) (words []string) {
	for _, word := range suspect.Words(name) {
		word = strings.TrimRight(word, "0123456789")
		if parts := joinedID.FindStringSubmatch(word); parts != nil {
			words = append(words, parts[1:]...)
		} else if again := (word == "id" || word == "oid") && idWords[:1].ends(words); word != "" && !again {
			words = append(words, word)
		}
	}
	return words
}

// singular returns the words with the last one in the singular.
func singular(words []string) []string {
	words = slices.Clone(words)
	if last := len(words) - 1; last >= 0 && len(words[last]) > 2 && words[last] != "data" {
		words[last] = inflection.Singular(words[last])
	}
	return words
}

// subject returns what a name such as customer_id is the id of.
func subject(words []string) []string {
	if idWords.ends(words) {
		words = words[:len(words)-1]
	}
	return singular(words)
}

// mentions reports whether a name such as billing_customer_id speaks of a thing.
func mentions(words, thing []string) bool {
	own, wanted := subject(words), strings.Join(singular(thing), "")
	for i := range own {
		if rest := strings.Join(own[i:], ""); rest == wanted || rest == wanted+"id" {
			return true
		}
	}
	return false
}
