package xlsx

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

const (
	// maxSharedBytes bounds a workbook's table of texts, which is held in memory.
	maxSharedBytes = 256 << 20
	// maxIndexBytes bounds the parts that list the sheets and the styles.
	maxIndexBytes = 32 << 20
)

// workbook is what has to be known before a sheet's cells can be read.
type workbook struct {
	file    string
	archive *zip.Reader
	// sheet is the chosen sheet's part of the archive.
	sheet string
	// sheetNames are those of all the sheets, and shown of those that are not hidden.
	sheetNames, shown []string
	// from1904 is true if day 0 is 1904-01-01, as on old Macs.
	from1904 bool
	styles   []numberStyle
	// shared holds the texts that cells refer to, and sharedEnds where each ends.
	shared     []byte
	sharedEnds []uint32
}

type relationships struct {
	Items []struct {
		ID     string `xml:"Id,attr"`
		Type   string `xml:"Type,attr"`
		Target string `xml:"Target,attr"`
	} `xml:"Relationship"`
}

// part returns the name of the part that has the id, or else a type that ends
// in key, as seen from the folder dir.
func (r relationships) part(dir, key string) string {
	for _, item := range r.Items {
		if item.ID == key || path.Base(item.Type) == key {
			if absolute, ok := strings.CutPrefix(item.Target, "/"); ok {
				return absolute
			}
			return path.Join(dir, item.Target)
		}
	}
	return ""
}

type workbookIndex struct {
	Properties struct {
		From1904 bool `xml:"date1904,attr"`
	} `xml:"workbookPr"`
	Sheets []struct {
		Name  string `xml:"name,attr"`
		State string `xml:"state,attr"`
		ID    string `xml:"id,attr"`
	} `xml:"sheets>sheet"`
}

// openWorkbook opens the named sheet, or the first that is not hidden.
func openWorkbook(file string, r *io.SectionReader, sheet string) (*workbook, error) {
	archive, err := zip.NewReader(r, r.Size())
	if err != nil {
		return nil, err
	}
	w := &workbook{file: file, archive: archive}
	var root, parts relationships
	if _, err := fs.Stat(archive, "_rels/.rels"); err != nil {
		return nil, model.Refusef("%s is a ZIP archive, but no xlsx workbook: unpack it or, if it is a spreadsheet, save it as .xlsx", file)
	}
	if err := decodePart(w, "_rels/.rels", &root); err != nil {
		return nil, err
	}
	main := root.part("", "officeDocument")
	dir := path.Dir(main)
	var index workbookIndex
	if err := decodePart(w, main, &index); err != nil {
		return nil, err
	}
	if err := decodePart(w, path.Join(dir, "_rels", path.Base(main)+".rels"), &parts); err != nil {
		return nil, err
	}

	for _, s := range index.Sheets {
		w.sheetNames = append(w.sheetNames, s.Name)
		shown := s.State == "" || s.State == "visible"
		if shown {
			w.shown = append(w.shown, s.Name)
		}
		if w.sheet == "" && (strings.EqualFold(s.Name, sheet) || sheet == "" && shown) {
			w.sheet = parts.part(dir, s.ID)
		}
	}
	if w.sheet == "" {
		return nil, model.Refusef("%s has no sheet %q: set `sheet` to one of %q", file, sheet, w.sheetNames)
	}
	w.from1904 = index.Properties.From1904
	if name := parts.part(dir, "styles"); name != "" {
		var styles styleSheet
		if err := decodePart(w, name, &styles); err != nil {
			return nil, err
		}
		w.styles = styles.numberStyles()
	}
	if name := parts.part(dir, "sharedStrings"); name != "" {
		return w, w.readShared(name)
	}
	return w, nil
}

// open opens a part of the archive that may unpack to at most limit bytes.
func (w *workbook) open(name string, limit uint64) (io.ReadCloser, error) {
	for _, part := range w.archive.File {
		if !strings.EqualFold(part.Name, name) {
			continue
		}
		// The archive's reader fails on a part that is larger than it claims.
		if part.UncompressedSize64 > limit || source.Inflated(int64(part.CompressedSize64), int64(part.UncompressedSize64)) {
			return nil, model.Refusef("%s unpacks to more than the limit on decompression: save the sheet as CSV", w.file)
		}
		return part.Open()
	}
	return nil, fmt.Errorf("it lacks the part %q", name)
}

func decodePart[T any](w *workbook, name string, into *T) error {
	part, err := w.open(name, maxIndexBytes)
	if err != nil {
		return err
	}
	return errors.Join(xml.NewDecoder(part).Decode(into), part.Close())
}

func (w *workbook) readShared(name string) error {
	part, err := w.openStream(name)
	if err != nil {
		return err
	}
	defer part.close()
	for {
		if _, err := part.find("si"); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if w.shared, err = part.appendRichText(w.shared); err != nil {
			return err
		}
		w.sharedEnds = append(w.sharedEnds, uint32(len(w.shared)))
		if len(w.shared)+4*len(w.sharedEnds) > maxSharedBytes {
			return model.Refusef("%s holds more text than the limit of %d MiB: save the sheet as CSV", w.file, maxSharedBytes>>20)
		}
	}
}

func (w *workbook) sharedText(index int) ([]byte, error) {
	if index < 0 || index >= len(w.sharedEnds) {
		return nil, fmt.Errorf("a cell refers to text %d of %d", index, len(w.sharedEnds))
	}
	var start uint32
	if index > 0 {
		start = w.sharedEnds[index-1]
	}
	return w.shared[start:w.sharedEnds[index]], nil
}
