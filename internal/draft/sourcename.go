package draft

import (
	"path"
	"regexp"
	"strings"

	"github.com/idemgraph/idemgraph/internal/source"
)

var (
	queriedTable = regexp.MustCompile(`(?i)\bfrom\s+(?:\S+\.)?("[^"]+"|\x60[^\x60]+\x60|[^\s,;()]+)`)
	// partitions are the folders that only divide one table, such as day=2024-01-01.
	partitions = regexp.MustCompile(`/([^/]*=[^/]*|\*+)(/([^/]*=[^/]*|\*+))*/`)
	extensions = regexp.MustCompile(`(?i)(\.[a-z0-9]+)?(\.gz|\.zst)?$`)
)

// wordsOfSource names the records after their table, file or folder.
func wordsOfSource(options source.Options) []string {
	if match := queriedTable.FindStringSubmatch(options.Query); match != nil && len(wordsOfName(match[1])) > 0 {
		return wordsOfName(match[1])
	}
	if words := wordsOfName(options.Sheet); !isVague(words) {
		return words
	}
	location := options.URL + options.Path
	if _, address, isURL := strings.Cut(location, "://"); isURL {
		address, _, _ = strings.Cut(address, "?")
		_, location, _ = strings.Cut(address[strings.LastIndexByte(address, '@')+1:], "/")
	}
	dir, file := path.Split(partitions.ReplaceAllString(location, "/"))
	return firstTelling([]string{"records"}, extensions.ReplaceAllString(file, ""), path.Base(dir))
}

// firstTelling returns the words of the first name that is not vague.
func firstTelling(otherwise []string, names ...string) []string {
	for _, name := range names {
		if words := wordsOfName(name); !isVague(words) {
			if last := len(words) - 1; words[last] == "export" {
				return words[:last]
			}
			return words
		}
	}
	return otherwise
}
