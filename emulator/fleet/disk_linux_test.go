package fleet

import (
	"fmt"
	"testing"
)

func FuzzCredentialOf(f *testing.F) {
	f.Add("nobody:nogroup", uint32(54321), uint32(54322))
	f.Add(":", uint32(0), uint32(0))
	f.Fuzz(func(t *testing.T, text string, uid, gid uint32) {
		if owner, err := credentialOf(text); text != "" && (owner == nil) == (err == nil) {
			t.Errorf("%q gives %v and %v", text, owner, err)
		}
		if owner, err := credentialOf(fmt.Sprint(uid, ":", gid)); err != nil || owner.Uid != uid || owner.Gid != gid {
			t.Errorf("%d:%d gives %v and %v", uid, gid, owner, err)
		}
	})
}
