package job

import (
	"fmt"
	"net/url"
	"os"
	"reflect"
	"regexp"
	"strings"
)

var (
	variable = regexp.MustCompile(`\$\$\{|\$\{[A-Za-z_][A-Za-z0-9_]*\}`)
	// userinfo is a URL's start, up to the @ that ends its user and password.
	userinfo = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*://)([^/]*)@`)
	// credentials also takes in a password with a slash that was not escaped.
	credentials = regexp.MustCompile(`(://[^:/]*):.*@`)
)

// Literal returns the text that Expand turns into the given one.
func Literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// Expand replaces each ${VAR} by its value, which must be set, and $${ by ${.
// In a URL's user and password the value is escaped, so that it stays text.
func Expand(text string) (string, error) {
	start := userinfo.FindString(text)
	head, err := ExpandWith(start, escapeUserinfo)
	if err != nil {
		return "", err
	}
	tail, err := ExpandWith(text[len(start):], func(value string) string { return value })
	return head + tail, err
}

func escapeUserinfo(value string) string {
	return strings.ReplaceAll(url.User(value).String(), "%3A", ":")
}

// ExpandWith replaces each ${VAR} by what spell makes of its value.
func ExpandWith(text string, spell func(value string) string) (string, error) {
	var err error
	expanded := variable.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$${" {
			return "${"
		}
		name := match[2 : len(match)-1]
		value, set := os.LookupEnv(name)
		if !set && err == nil {
			err = fmt.Errorf("the environment variable %s is not set", name)
		}
		return spell(value)
	})
	return expanded, err
}

// expandAll expands every text under v. What v shares with its original is
// copied first, so that the job never holds a variable's value.
func expandAll(v reflect.Value) error {
	var parts []reflect.Value
	switch kind := v.Kind(); {
	case !v.CanSet() || v.IsZero():
	case kind == reflect.String:
		text, err := Expand(v.String())
		v.SetString(text)
		return err
	case kind == reflect.Struct:
		for i := range v.NumField() {
			parts = append(parts, v.Field(i))
		}
	case kind == reflect.Pointer:
		own := reflect.New(v.Type().Elem())
		own.Elem().Set(v.Elem())
		v.Set(own)
		parts = append(parts, own.Elem())
	case kind == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			parts = append(parts, v.Index(i))
		}
	}
	for _, part := range parts {
		if err := expandAll(part); err != nil {
			return err
		}
	}
	return nil
}

// withoutSecrets drops a URL's password and query. Other text is unchanged.
func withoutSecrets(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	text, _, _ = strings.Cut(credentials.ReplaceAllString(text, "$1@"), "?")
	return text
}
