package discover

import (
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/pii"
)

// hint is what a field's name says that it holds.
type hint struct {
	kind pii.Kind
	sure bool // or else the name has other meanings, and the values must agree
}

// vocabulary holds each kind's names, with their words run together. The first
// kind to match wins, so ip_address is no street.
var vocabulary = []struct {
	kind        pii.Kind
	sure, maybe string
}{
	{pii.Secret, "password passwd pwd passphrase passcode secret apikey privatekey secretkey accesskey accesstoken refreshtoken authtoken idtoken " +
		"sessiontoken apitoken jwt cvv cvc passwort kennwort motdepasse contrasena senha пароль 密码 密碼 口令 密钥 令牌 パスワード", "token credential authorization cookie pass auth"},
	{pii.Email, "email emailaddress emailaddr mailaddress courriel correo 邮箱 郵箱 电邮 电子邮件 邮件地址 メール 이메일", "mail почта"},
	{pii.MAC, "macaddress macaddr bssid hwaddr mac地址", "mac"},
	{pii.IP, "ip ipv ipaddress ipaddr clientip remoteip remoteaddr remoteaddress forwardedfor", ""},
	{pii.IBAN, "iban", ""},
	{pii.Card, "cardnumber cardno cardnum ccnumber ccnum creditcard debitcard kreditkarte kartennummer 银行卡 信用卡号 卡号", "card pan cc tarjeta carte"},
	{pii.SSN, "ssn socialsecurity socsec", ""},
	{pii.CNID, "身份证 身份證 shenfenzheng sfz", "idcard idno idnumber 证件号"},
	{pii.NationalID, "passport nationalid nationalinsurance taxid driverlicense driverslicense drivinglicence driverslicence aadhaar " +
		"mrn medicalrecord nhsnumber nhsno personnummer codicefiscale pesel cpf dni 护照 驾驶证", ""},
	{pii.Phone, "phone telephone telno telnr phonenumber mobilenumber mobileno cellphone contactnumber msisdn telefon telefonnummer handynummer rufnummer " +
		"telefono telefone telefoon телефон 手机号 手機號 电话 電話 전화", "tel caller callee mobile mob cell fax whatsapp handy mobil movil celular portable 手机 手機 携帯 联系方式"},
	{pii.DeviceID, "deviceid deviceuuid deviceserial devicetoken devicefingerprint imei imsi iccid idfa idfv gaid aaid oaid udid androidid " +
		"advertisingid 设备号 设备id 设备标识 设备编号", "device adid fingerprint"},
	{pii.BirthDate, "dob birth birthdt brthdtc gebdat gebdatum fechanac birthdate birthday dateofbirth birthyear geburtsdatum geburtstag naissance nacimiento nascimento nascita " +
		"geboortedatum рождения 生日 出生日期 出生年 生年月日 생년월일", "born bday"},
	{pii.Coordinates, "latitude longitude latlng latlon latlong breitengrad langengrad latitud longitud 经度 纬度 經度 緯度",
		"lat lon lng long gps geo coord coordinate location loc position 坐标"},
	{pii.Username, "username userlogin loginname screenname nickname benutzername логин 用户名 用戶名 昵称 登录名 微信号", "login handle nick user usuario 账号"},
	{pii.Name, "firstname lastname fullname givenname familyname middlename maidenname realname surname forename fname lname vorname " +
		"nachname prenom apellido cognome sobrenome achternaam voornaam фамилия фио 姓名 氏名 收货人 收件人 联系人 客户名 持卡人 성명",
		"name nom nombre nome naam имя 名字 名前 이름"},
	{pii.Address, "street streetaddress addressline homeaddress billingaddress shippingaddress deliveryaddress mailingaddress postaladdress " +
		"postcode postalcode zipcode strasse straße anschrift plz codepostal 住址 收货地址 家庭地址 详细地址 邮编 住所",
		"address addr zip adresse direccion endereco indirizzo adres адрес 地址 주소"}, //nolint:misspell // Dutch
}

var (
	// A name with one of these is about a personal value, and does not hold it.
	aboutBefore = setOf("is has use uses allow total")
	aboutAfter  = setOf(`type kind count status verified valid confirmed enabled required opt optin consent sent opened length domain
		provider carrier brand model network country city state region place format source at changed updated expiry expires
		version os price fee campaign subject template preference method accuracy attempts weight rate`)
	aboutUnspaced = strings.Fields("类型 状态 数量 次数 是否 归属 品牌 型号 时间 时长")

	// These say nothing without their parent, as in phone.number.
	generic = setOf("value number no text raw line first last full given family middle primary home work formatted id x y")

	things = setOf(`product item sku stock article order invoice transaction txn tracking barcode ean gtin isbn brand category event page
		file app host company org store shop merchant campaign plan city country team title version build ` + AmountWords)
	thingsUnspaced = strings.Fields("商品 产品 品名 品牌 订单 单号 金额 城市 公司 店铺")
)

// hintOf reads a field's own name. Its parent's name may be empty.
func hintOf(name, parent string) hint {
	all := wordsOf(name)
	if !slices.ContainsFunc(all, func(word string) bool { return !generic()[word] }) {
		outer := wordsOf(parent)
		if h := hintOfWords(slices.Concat(all, outer), ""); h.kind == pii.Name && h.sure { // name.first
			return h
		}
		return hintOfWords(slices.Concat(outer, all), "")
	}
	return hintOfWords(all, parent)
}

func hintOfWords(all []string, parent string) hint {
	if len(all) == 0 || aboutBefore()[all[0]] {
		return hint{}
	}
	for _, entry := range vocabulary {
		for _, list := range []string{entry.sure, entry.maybe} {
			for term := range strings.FieldsSeq(list) {
				after, exact, ok := match(all, term)
				if !ok || isAbout(all, after) {
					continue
				}
				if h := narrow(hint{entry.kind, exact && list == entry.sure}, term, all, after, parent); h.kind != "" {
					return h
				}
			}
		}
	}
	return hint{}
}

// match finds a term in some adjacent words, and returns the words after it. It
// is not exact if the term only ends a word, as in billingphone and headphone.
func match(all []string, term string) (after []string, exact, ok bool) {
	if strings.ContainsFunc(term, isUnspaced) {
		return nil, true, strings.Contains(strings.Join(all, ""), term)
	}
	for i := range all {
		joined := ""
		for j := i; j < len(all) && len(joined) < len(term); j++ {
			joined += all[j]
			if joined == term || joined == term+"s" || joined == term+"es" {
				return all[j+1:], true, true
			}
		}
	}
	for i, word := range all {
		if before, found := strings.CutSuffix(word, term); found && (len(term) >= 5 || isPerson(before)) {
			return all[i+1:], isPerson(before), true
		}
	}
	return nil, false, false
}

func isAbout(all, after []string) bool {
	joined := strings.Join(all, "")
	return slices.ContainsFunc(after, func(word string) bool { return aboutAfter()[word] }) ||
		slices.ContainsFunc(aboutUnspaced, func(word string) bool { return strings.Contains(joined, word) })
}

// narrow settles the terms that mean little without the words around them.
func narrow(h hint, term string, all, after []string, parent string) hint {
	switch {
	case slices.Contains(after, "id") && h.kind != pii.Email && (!h.sure || h.kind == pii.Address):
		return hint{} // address_id refers to a row elsewhere
	case term == "user" && len(all) > 1, h.kind == pii.Username && !h.sure && len(after) > 0:
		return hint{} // user_agent
	case h.kind != pii.Name || h.sure:
		return h
	}
	// Whose name it is: the nearest word says, and else the parent.
	owners := slices.DeleteFunc(slices.Concat(wordsOf(parent), all), func(word string) bool {
		return strings.HasSuffix(term, strings.TrimSuffix(word, "s")) || slices.Contains([]string{"display", "legal", "de", "du", "del", "of", "on"}, word)
	})
	if len(owners) == 0 {
		return h
	}
	owner := strings.TrimSuffix(owners[len(owners)-1], term)
	if isPerson(owner) && owner != "account" && owner != "agent" && owner != "parent" || owner == "card" {
		return hint{pii.Name, true}
	}
	if len(all) > 1 || isThing(owner) {
		return hint{}
	}
	return h
}

func isThing(word string) bool {
	return things()[word] || things()[strings.TrimSuffix(word, "s")] ||
		slices.ContainsFunc(thingsUnspaced, func(thing string) bool { return strings.Contains(word, thing) })
}
