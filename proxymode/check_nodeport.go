package proxymode

import (
	"fmt"
	"slices"
)

const (
	fieldNodePorts = "nodePortAddresses"
	keywordPrimary = "primary"
)

func (e *exam) checkNodePortAddresses() {
	v := e.env.Version
	if v.lacks(nodePortAddresses) {
		return
	}
	mended := e.mended.NodePortAddresses[:0]
	for _, entry := range e.cfg.NodePortAddresses {
		keyword, ok := spelling(entry, keywordPrimary, "localhost", "all")
		if ok {
			mended = append(mended, e.checkNodePortKeyword(entry, keyword, mended)...)
		} else {
			mended = append(mended, e.checkCIDREntry(fieldNodePorts, entry)...)
		}
	}
	e.mended.NodePortAddresses = mended
	if v.has(nodePortPrimary) && v.lacks(nodePortKeywords) && len(mended) > 1 && slices.Contains(mended, keywordPrimary) {
		e.refuse(fieldNodePorts,
			fmt.Sprintf("%s has %q beside other entries, which needs %s and this is %s", fieldNodePorts, keywordPrimary, introduced(nodePortKeywords), v),
			fmt.Sprintf("keep either %q alone or only CIDRs", keywordPrimary))
	}
}

// checkNodePortKeyword returns the entries to put in the place of entry.
func (e *exam) checkNodePortKeyword(entry, keyword string, earlier []string) []string {
	needs := nodePortKeywords
	if keyword == keywordPrimary {
		needs = nodePortPrimary
	}
	subject := fmt.Sprintf("%s entry %q", fieldNodePorts, entry)
	switch {
	case e.env.Version.lacks(needs):
		e.refuse(fieldNodePorts, fmt.Sprintf("%s needs %s and this is %s", subject, introduced(needs), e.env.Version),
			"replace it with the CIDRs of the node addresses that are to serve NodePorts")
		return []string{entry}
	case slices.Contains(earlier, keyword):
		e.refuse(fieldNodePorts, subject+" is listed twice", "remove the second one")
		return nil
	case entry != keyword:
		e.refuse(fieldNodePorts, fmt.Sprintf("%s is not spelt exactly %q", subject, keyword), "replace it with "+keyword)
	}
	return []string{keyword}
}
