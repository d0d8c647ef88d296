CALL dsdgen(sf = $scale);
