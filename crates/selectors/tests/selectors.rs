//! Selectors of the kinds that drivers and Kubernetes document, and ones that must be refused.

use kuota_selectors::{Attribute, Device, Selector};

fn outcome(text: &str) -> Result<bool, String> {
    let attributes = [
        ("model", Attribute::Text("A100".into())),
        ("index", Attribute::Integer(3)),
        ("shared", Attribute::Boolean(true)),
        ("firmware", Attribute::Version("1.10.0".into())),
        ("bus.example.org/root", Attribute::Text("pci0".into())),
    ];
    let attributes = attributes.map(|(name, value)| (name.into(), value)).into();
    let device = Device { attributes, capacity: vec![("memory".into(), "40Gi".into())] };
    let text = text.replace("OWN", "device.attributes['gpu.example.org']");
    Selector::compile(&text.replace("MEMORY", "device.capacity['gpu.example.org'].memory"))?
        .matches("gpu.example.org", &device)
}

#[test]
fn what_holds_is_true_and_its_negation_is_false() {
    for text in [
        "device.driver == 'gpu.example.org'",
        "OWN.model == 'A100' && OWN['index'] >= 3 && OWN.shared",
        "OWN.model.lowerAscii().matches('^a1') && OWN.model in ['A100', 'H100']",
        "device.attributes['bus.example.org'].root == 'pci0' && !has(OWN.root)",
        "OWN.firmware.isGreaterThan(semver('1.9.0')) && OWN.firmware == semver('1.10.0')",
        "MEMORY.compareTo(quantity('40G')) > 0 && MEMORY == quantity('40960Mi') && MEMORY != quantity('1')",
        "!has(device.attributes['other.org'].model) && size(device.capacity['other.org']) == 0",
        "!('other.org' in device.attributes) && 'model' in OWN",
        "OWN.?colour.orValue('none') == 'none' && OWN.?model.orValue('') == 'A100'",
        "device.attributes[?'other.org'].model.orValue('none') == 'none'",
        "device.attributes[?'gpu.example.org'].model.value() == 'A100' && !has(device.attributes[?'a'].b)",
        "cel.bind(own, OWN, own.shared && cel.bind(device, own, device.index == 3))",
        "device.attributes.exists(domain, has(device.attributes[domain].root))",
        "sets.contains([1, 3], [OWN.index])",
        "OWN.colour == 'red' || OWN.shared",
    ] {
        assert_eq!(outcome(text), Ok(true), "{text}");
        assert_eq!(outcome(&format!("!({text})")), Ok(false), "{text}");
    }
    assert_eq!(outcome(&["OWN.index == 0"; 200].join(" || ")), Ok(false));
    assert_eq!(outcome(&format!("{}OWN.shared{}", "[".repeat(13), "][0]".repeat(13))), Ok(true));
    assert_eq!(outcome(&format!("'A'{} == 'a'", ".lowerAscii()".repeat(30))), Ok(true));
}

#[test]
fn what_cannot_be_judged_says_why() {
    let list = format!("[{}]", ["0"; 40].join(","));
    for (text, problem) in [
        ("OWN.colour == 'red'", "it has no colour"),
        ("device.attributes['other.org'].model == 'A100'", "it has no model"),
        ("OWN.model.length == 4", "wrong types"),
        ("OWN.index", "not true or false"),
        ("OWN.model.shout()", "knows no function shout"),
        ("devise.driver == 'a'", "no variable devise"),
        ("[1].all(x, true) && x == 1", "no variable x"),
        ("device.model == 'a'", "a device has no model"),
        ("device.driver = 'a'", "at 1:15"),
        ("lists.range(9000000000).size() > 0", "lists.range is not supported"),
        ("cel.bind(1, 2)", "cel.bind takes"),
        ("Thing{size: 1} == 1", "cannot make objects"),
        (&format!("{list}.all(a, {list}.all(b, {list}.all(c, true)))"), "more than 4096 turns"),
        (&["1"; 5000].join("+"), "nested more than 32 deep"),
        (&"1".repeat(11_000), "longer than"),
    ] {
        let message = outcome(text).expect_err(text);
        assert!(message.contains(problem), "{text}: {message}");
    }
    for text in ["", "(", "device.", "'", "a ? b", "[?", "1 +", &"(".repeat(5000)] {
        assert!(outcome(text).is_err(), "{text}");
    }
}
