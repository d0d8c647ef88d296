CALL dbgen(sf = $scale);
