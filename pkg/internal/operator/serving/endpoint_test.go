package serving

import "testing"

func TestCheckAddress(t *testing.T) {
	for address, valid := range map[string]bool{
		"127.0.0.1:8443": true, "[::1]:8443": true, "laptop.example:443": true,
		"laptop.example": false, ":8443": false, "0.0.0.0:8443": false, "laptop:0": false, "laptop:https": false,
		"https://laptop:8443": false, "laptop/path:8443": false,
	} {
		if err := CheckAddress(address); (err == nil) != valid {
			t.Errorf("%q: got %v, want valid=%t", address, err, valid)
		}
	}
}
