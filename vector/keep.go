package vector

// KeepClaimed is [Vector.Keep] for text that is to be claimed too, because it may be far larger than what it was made from.
func (v *Vector) KeepClaimed(text []byte) (string, error) {
	if err := v.Claim(int64(len(text))); err != nil {
		return "", err
	}
	return v.Keep(text), nil
}
