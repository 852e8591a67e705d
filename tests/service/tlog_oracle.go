// Holds a ledger against Go's transparency log. It reads the records, checkpoints and proofs as JSON,
// builds its own tree, and fails on the first difference.
package main

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"reflect"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type proof struct {
	At, Size int64
	Hashes   []tlog.Hash
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func same(what string, p proof, expected []tlog.Hash) {
	if len(expected)+len(p.Hashes) > 0 && !reflect.DeepEqual(expected, p.Hashes) {
		log.Fatalf("%s proof (%d, %d) differs", what, p.At, p.Size)
	}
}

func main() {
	var ledger struct {
		Key                    string
		Records                []string
		Checkpoints            map[int64]string
		Inclusion, Consistency []proof
	}
	must(0, json.NewDecoder(os.Stdin).Decode(&ledger))

	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return
	})
	for number, text := range ledger.Records {
		stored = append(stored, must(tlog.StoredHashes(int64(number), must(hex.DecodeString(text)), reader))...)
	}

	verifier := must(note.NewVerifier(ledger.Key))
	for size, signed := range ledger.Checkpoints {
		text := must(note.Open([]byte(signed), note.VerifierList(verifier))).Text
		if text != fmt.Sprintf("%s\n%d\n%s\n", verifier.Name(), size, must(tlog.TreeHash(size, reader))) {
			log.Fatalf("checkpoint %d differs", size)
		}
	}
	for _, p := range ledger.Inclusion {
		same("inclusion", p, must(tlog.ProveRecord(p.Size, p.At, reader)))
	}
	for _, p := range ledger.Consistency {
		same("consistency", p, must(tlog.ProveTree(p.Size, p.At, reader)))
	}
}
