// Goroutines that pass garbage along channels. Prints its seconds and its longest stall.
package main

import (
	"crypto/sha256"
	"fmt"
	"time"
)

func main() {
	blocks, sums := make(chan []byte, 16), make(chan [32]byte, 16)
	for worker := 0; worker < 8; worker++ {
		go func() {
			for block := range blocks {
				sums <- sha256.Sum256(block)
			}
		}()
	}
	const count = 30000
	go func() {
		for i := 0; i < count; i++ {
			blocks <- make([]byte, 16384)
		}
	}()
	start, longest := time.Now(), time.Duration(0)
	for i, last := 0, start; i < count; i, last = i+1, time.Now() {
		<-sums
		if stall := time.Since(last); stall > longest {
			longest = stall
		}
	}
	fmt.Println(time.Since(start).Seconds(), longest.Seconds())
}
