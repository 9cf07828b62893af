package ff1

import (
	"crypto/aes"
	"crypto/subtle"
	"encoding/binary"
	"math/big"
	"math/bits"
)

const (
	rounds    = 10
	blockSize = aes.BlockSize
)

// network is the Feistel network for one tweak, radix and length. The letters
// are those of the standard's algorithms 7 and 8.
//
// The standard swaps the halves after each round. Here they stay in place, and
// round i changes half i%2 by a function of the other.
type network struct {
	encryptBlock func(dst, src []byte)
	radix        uint64
	u, v         int // the numerals in each half
	b, d         int // the bytes of a half, and of a round's output

	moduli [2]uint64 // of the halves, or zeros if they need math/big

	start [blockSize]byte // the CBC-MAC of the blocks that all rounds share
	tail  []byte          // the other blocks of Q, which end in the round and a half
	s     []byte          // room for a round's output
}

// newNetwork takes a radix from 2 to 2^16, and a length that gives at least minDomain values.
func (c *Cipher) newNetwork(tweak []byte, radix, length int) *network {
	n := &network{encryptBlock: c.encryptBlock, radix: uint64(radix), u: length / 2, v: length - length/2}
	var halfBits int
	if modulus := smallPower(n.radix, n.v); modulus != 0 {
		n.moduli = [2]uint64{smallPower(n.radix, n.u), modulus}
		halfBits = bits.Len64(modulus - 1)
	} else {
		largest := bigPower(n.radix, n.v)
		halfBits = largest.Sub(largest, big.NewInt(1)).BitLen()
	}
	n.b = (halfBits + 7) / 8
	n.d = roundUp(n.b, 4) + 4

	size := blockSize + roundUp(len(tweak)+1+n.b, blockSize)
	buf := make([]byte, size+roundUp(n.d, blockSize))
	pq := buf[:size] // P, and then Q
	shared := size - roundUp(1+n.b, blockSize)
	copy(pq, []byte{1, 2, 1, byte(radix >> 16), byte(radix >> 8), byte(radix), rounds, byte(n.u)})
	binary.BigEndian.PutUint32(pq[8:], uint32(length))
	binary.BigEndian.PutUint32(pq[12:], uint32(len(tweak)))
	copy(pq[blockSize:], tweak)
	n.chain(n.start[:], pq[:shared])
	n.tail = pq[shared:]
	n.s = buf[size:]
	return n
}

// chain adds whole blocks to a CBC-MAC.
func (n *network) chain(mac, blocks []byte) {
	for ; len(blocks) > 0; blocks = blocks[blockSize:] {
		subtle.XORBytes(mac, mac, blocks[:blockSize])
		n.encryptBlock(mac, mac)
	}
}

// round returns S for a half of b bytes. It lasts until the next round.
func (n *network) round(i int, half []byte) []byte {
	at := len(n.tail) - n.b
	n.tail[at-1] = byte(i)
	copy(n.tail[at:], half)
	r := n.s[:blockSize]
	copy(r, n.start[:])
	n.chain(r, n.tail)
	for j := 1; j*blockSize < n.d; j++ {
		block := n.s[j*blockSize:][:blockSize]
		copy(block, r)
		binary.BigEndian.PutUint64(block[8:], binary.BigEndian.Uint64(r[8:])^uint64(j))
		n.encryptBlock(block, block)
	}
	return n.s[:n.d]
}

// run encrypts or decrypts x in place.
func (n *network) run(d direction, x []uint16) {
	halves := [2][]uint16{x[:n.u], x[n.u:]}
	if n.moduli[0] != 0 {
		n.runSmall(d, halves)
	} else {
		n.runBig(d, halves)
	}
}

// nth returns the number of the round that comes at a step.
func (d direction) nth(step int) int {
	if d == backwards {
		return rounds - 1 - step
	}
	return step
}

// runSmall serves halves of up to 63 bits, which is 36 digits in all.
func (n *network) runSmall(d direction, halves [2][]uint16) {
	var x [2]uint64
	for h, half := range halves {
		for _, numeral := range half {
			x[h] = x[h]*n.radix + uint64(numeral)
		}
	}
	for step := range rounds {
		i := d.nth(step)
		var other [8]byte
		var s [16]byte
		binary.BigEndian.PutUint64(other[:], x[1-i%2])
		copy(s[16-n.d:], n.round(i, other[8-n.b:]))
		modulus := n.moduli[i%2]
		y := bits.Rem64(binary.BigEndian.Uint64(s[:]), binary.BigEndian.Uint64(s[8:]), modulus)
		if d == backwards {
			y = modulus - y
		}
		x[i%2] = (x[i%2] + y) % modulus
	}
	for h, half := range halves {
		for i := len(half) - 1; i >= 0; i-- {
			half[i] = uint16(x[h] % n.radix)
			x[h] /= n.radix
		}
	}
}

// runBig is runSmall for halves of any size.
func (n *network) runBig(d direction, halves [2][]uint16) {
	var x [2]big.Int
	var y, quotient big.Int
	radix := new(big.Int).SetUint64(n.radix)
	for h, half := range halves {
		for _, numeral := range half {
			x[h].Mul(&x[h], radix)
			x[h].Add(&x[h], y.SetUint64(uint64(numeral)))
		}
	}
	moduli := [2]*big.Int{bigPower(n.radix, n.u), bigPower(n.radix, n.v)}
	other := make([]byte, n.b)
	for step := range rounds {
		i := d.nth(step)
		y.SetBytes(n.round(i, x[1-i%2].FillBytes(other)))
		if d == backwards {
			y.Neg(&y)
		}
		y.Add(&y, &x[i%2])
		quotient.DivMod(&y, moduli[i%2], &x[i%2])
	}
	for h, half := range halves {
		for i := len(half) - 1; i >= 0; i-- {
			x[h].QuoRem(&x[h], radix, &y)
			half[i] = uint16(y.Uint64())
		}
	}
}

// smallPower returns 0 above 2^63, where the sum of two halves could wrap.
func smallPower(radix uint64, exponent int) uint64 {
	power := uint64(1)
	for range exponent {
		carry, product := bits.Mul64(power, radix)
		if carry != 0 || product > 1<<63 {
			return 0
		}
		power = product
	}
	return power
}

func bigPower(radix uint64, exponent int) *big.Int {
	return new(big.Int).Exp(new(big.Int).SetUint64(radix), big.NewInt(int64(exponent)), nil)
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }
