package hadoop

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/ianaindex"
)

// A property is a key with its value, from -conf or -D.
type property struct {
	key, value string
	final      bool // no later property of a -conf file replaces it
}

// A confFile is a Hadoop configuration file. Each part of a property may be an
// element or an attribute.
type confFile struct {
	XMLName    xml.Name `xml:"configuration"`
	Properties []struct {
		Name           string `xml:"name"`
		Value          string `xml:"value"`
		Final          string `xml:"final"`
		NameAttribute  string `xml:"name,attr"`
		ValueAttribute string `xml:"value,attr"`
		FinalAttribute string `xml:"final,attr"`
	} `xml:"property"`
	Others []struct{ XMLName xml.Name } `xml:",any"`
}

// readConf returns the properties that a configuration file sets, in order.
func readConf(path string) ([]property, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoder := xml.NewDecoder(file)
	decoder.CharsetReader = toUTF8
	var conf confFile
	if err := decoder.Decode(&conf); err != nil {
		return nil, fmt.Errorf("not a Hadoop configuration file: %w", err)
	}
	if len(conf.Others) > 0 {
		return nil, fmt.Errorf("<%s> is not supported: "+
			"write only <property> elements, and give each file its own -conf", conf.Others[0].XMLName.Local)
	}
	var properties []property
	for _, written := range conf.Properties {
		p := property{
			key:   strings.TrimSpace(cmp.Or(written.Name, written.NameAttribute)),
			value: cmp.Or(written.Value, written.ValueAttribute),
			final: cmp.Or(written.Final, written.FinalAttribute) == "true",
		}
		if p.value != "" { // Hadoop takes an empty one for not set.
			properties = append(properties, p)
		}
	}
	return properties, nil
}

func toUTF8(charset string, encoded io.Reader) (io.Reader, error) {
	encoding, err := ianaindex.IANA.Encoding(charset)
	if err != nil || encoding == nil {
		return nil, fmt.Errorf("the encoding %q is not supported: convert the file to UTF-8", charset)
	}
	return encoding.NewDecoder().Reader(encoded), nil
}
